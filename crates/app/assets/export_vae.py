"""Exports a VAE that ps_eor trained as a spinflip kernel file.

Usage, where ps_eor 1.x is installed: python export_vae.py VAE.pkl [KERNEL.json] [--redshift Z]

It unpickles the VAE, which can run any code, so give it only files that you trust.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ps_eor.ml_gpr.vae import VAEFitter

ACTIVATIONS = {"LeakyReLU": "leaky_relu", "Sigmoid": "sigmoid"}
FUNCTIONS: dict[str, Any] = {
    "identity": lambda x: x,
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def decoder_layers(model: Any) -> list[dict[str, Any]]:
    """Each linear map with the activation that follows it. A latent space of one coordinate gains an idle second."""
    layers: list[dict[str, Any]] = []
    for module in [model.decoder_input, *model.decoder.modules()]:
        kind = type(module).__name__
        if kind == "Linear":
            layers.append({"weight": module.weight.tolist(), "bias": module.bias.tolist(), "activation": "identity"})
        elif kind in ACTIVATIONS:
            layers[-1]["activation"] = ACTIVATIONS[kind]
    layers[0]["weight"] = [(row + [0.0])[:2] for row in layers[0]["weight"]]
    return layers


def kernel_of(fitter: Any) -> dict[str, Any]:
    """The decoder, and the inverse of its preprocessing."""
    layers, output, count = decoder_layers(fitter.model), "delta2_over_k", len(fitter.k_mean)
    if type(getattr(fitter, "pre_proc", None)).__name__ == "PreProcessorLogScale":
        weight = -np.log(10) * float(fitter.pre_proc.norm_factor) * np.eye(count)
        layers.append({"weight": weight.tolist(), "bias": [0.0] * count, "activation": "identity"})
        output = "ln_delta2"
    return {"k_h_mpc": np.asarray(fitter.k_mean, dtype=float).tolist(), "output": output, "layers": layers}


def largest_error(kernel: dict[str, Any], fitter: Any) -> float:
    """The relative difference between the file's spectra and ps_eor's, over a grid of latent points."""
    latent, k = np.mgrid[-2:3, -2:3].reshape(2, -1).T.astype(float), np.array(kernel["k_h_mpc"])
    ours = latent
    for layer in kernel["layers"]:
        ours = FUNCTIONS[layer["activation"]](ours @ np.transpose(layer["weight"]) + layer["bias"])
    ours = np.exp(ours) if kernel["output"] == "ln_delta2" else k * ours
    decoded = fitter.decode(latent[:, : fitter.n_dim])
    theirs = fitter.pre_proc.inv(decoded) if getattr(fitter, "pre_proc", None) else k * decoded
    return float(np.abs(ours / theirs - 1).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pickle", type=Path)
    parser.add_argument("kernel", type=Path, nargs="?", help="by default the pickle's name with .json")
    parser.add_argument("--redshift", type=float, help="of the training spectra; a fit far from it then warns")
    args = parser.parse_args()
    out = args.kernel or args.pickle.with_suffix(".json")
    if not args.pickle.is_file() or out.exists():
        sys.exit(f"{out} exists already" if out.exists() else f"{args.pickle}: no such file")

    fitter = VAEFitter.load(str(args.pickle))
    if not hasattr(fitter, "model") or fitter.n_dim > 2:
        sys.exit(f"{args.pickle}: only a VAE with one or two latent coordinates can be exported")
    kernel = kernel_of(fitter)
    error = largest_error(kernel, fitter)
    if not error < 1e-3:
        sys.exit(f"{args.pickle}: its layers or its preprocessing have no counterpart in a kernel file")
    provenance = {"source": f"exported from ps_eor's {args.pickle.name}", "redshift": args.redshift}
    out.write_text(json.dumps({"kind": "spinflip-vae", "format": 1, "provenance": provenance, **kernel}) + "\n")
    print(f"Wrote {out}; its spectra equal ps_eor's to {error:.0e}")


if __name__ == "__main__":
    main()
