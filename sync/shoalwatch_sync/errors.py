"""The error that the command line shows as one line, without a traceback."""


class InputError(Exception):
    """Something that the user gave is wrong. The message says what, where, and what to do."""


_PACKAGES_OF_EXTRAS = {
    "train": ("torch", "safetensors", "huggingface_hub"),
    "svm": ("onnx", "sklearn"),
    "reprocess": ("dask", "distributed"),
    "evaluate": ("matplotlib", "motrics"),
    "study": ("pandas", "phik"),
}


def missing_extra(error: ModuleNotFoundError) -> str | None:
    """How to install the module that is missing, if one of Shoalwatch's optional extras provides it."""
    package = (error.name or "").partition(".")[0]
    for extra, packages in _PACKAGES_OF_EXTRAS.items():
        if package in packages:
            return f"this needs an extra; in Shoalwatch's folder, run: pip install '.[{extra}]'"
    return None
