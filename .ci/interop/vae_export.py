"""Checks that VAEs which ps_eor trains are exported, imported and fitted.

Usage: python vae_export.py PATH_TO_SPINFLIP, with ps-eor[ml-gpr] installed. That brings PyTorch, which is too large
for CI, so without it nothing is checked.
"""

import importlib.util
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CUBE = Path(__file__).resolve().parents[2] / "fixtures/format-1/cube.h5"
K_H_MPC = np.geomspace(0.05, 1.5, 10)


def train(path: str, preprocessing: str, latents: int) -> None:
    import torch
    from ps_eor.ml_gpr import vae

    torch.manual_seed(1)
    spectra = K_H_MPC ** np.random.default_rng(1).uniform(0, 1.5, (200, 1))
    model = vae.BetaVAE(len(K_H_MPC), latents, beta=1e-4)
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-2)
    fitter = vae.VAEFitterPreProc(model, optimiser, getattr(vae, preprocessing)(K_H_MPC))
    fitter.train(30, spectra, rng=1)
    fitter.save(path)


def check(spinflip: str, preprocessing: str, latents: int) -> None:
    """The script itself fails unless its file decodes to ps_eor's spectra."""
    name = f"{preprocessing}{latents}"
    train(f"{name}.pkl", preprocessing, latents)
    sys.argv = ["export_vae.py", f"{name}.pkl"]
    runpy.run_path("export_vae.py", run_name="__main__")

    priors = "".join(f"x{index + 1}.prior = 'Uniform(-2, 2)'\n" for index in range(latents))
    section = f"type = 'VAEKernTorch'\nfitter_filename = '{name}.pkl'\nvariance.prior = 'Log10Uniform(-7, -2)'\n"
    Path("theirs.toml").write_text(f"kern.eor = ['eor_vae']\n[eor_vae]\n{section}{priors}")
    subprocess.run([spinflip, "gpr", "import", "theirs.toml", "--out", f"{name}.toml", "--quiet"], check=True)
    subprocess.run([spinflip, "gpr", "fit", CUBE, "--model", f"{name}.toml", "--out", name, "--quiet"], check=True)
    assert json.loads(Path(name, "result.json").read_text())["sampler"]["priors"]["x1"] == "uniform(-2, 2)"


def main(spinflip: str) -> None:
    if importlib.util.find_spec("torch") is None:
        print("PyTorch is not installed, so the export of ps_eor's VAEs is not checked")
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("export_vae.py").write_bytes(subprocess.check_output([spinflip, "gpr", "import", "--export-script"]))
        for preprocessing, latents in [
            ("PreProcessorFlatten", 2),
            ("PreProcessorLogScale", 2),
            ("PreProcessorFlatten", 1),
        ]:
            check(spinflip, preprocessing, latents)
    print("ps_eor's VAEs are exported, imported and fitted")


if __name__ == "__main__":
    main(sys.argv[1])
