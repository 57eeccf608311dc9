//! Visibility cubes from images, flagging, and 21-cm power spectra.
