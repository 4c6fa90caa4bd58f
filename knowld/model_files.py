"""Where an embedding model's files are, and fetching them. Only `knowlctl` fetches, never the daemon."""

import os
from pathlib import Path

from knowld.errors import KnowlError

# In order of preference: int8 is a quarter of the size and about twice as quick.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"


def model_folder(home: Path, name: str) -> Path:
    return Path(name) if os.path.isabs(name) else home / "models" / f"models--{name.replace('/', '--')}"


def find_weights(folder: Path) -> Path | None:
    """None unless the folder holds a whole model."""
    if not (folder / TOKENIZER).is_file():
        return None
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def fetch(home: Path, name: str, *, again: bool = False) -> None:
    """Download a model by its hub id unless it is here, with a progress bar on stderr."""
    folder = model_folder(home, name)
    if find_weights(folder) and not again:
        return
    if os.path.isabs(name):
        raise KnowlError(f"{folder} must hold {TOKENIZER} and a sound model.onnx")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        offered = list_repo_files(name)
        weights = next((file for file in _WEIGHTS if file in offered), None)
        if weights is None or TOKENIZER not in offered:
            raise KnowlError(f"{name} has no ONNX weights with a {TOKENIZER}; name a model that has")
        for file in (POOLING, f"{weights}_data", weights, TOKENIZER):  # the last one marks it as whole
            if file in offered:
                hf_hub_download(name, file, local_dir=folder, force_download=again)
    except KnowlError:
        raise
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise KnowlError(f"could not fetch the model {name} ({cause})") from None
