//! Figures from plain arrays, as SVG and PNG, and a self-contained HTML report.
