"""Get the chosen model as a GGUF file."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from goalq.embedded.conda import cache_folder
from goalq.errors import SetupError
from goalq_api.local_model.chat_template import system_template_path, write_system_template
from goalq_api.local_model.options import SMOLLM3, LocalModel

EXTRA = ("huggingface_hub", "gguf", "jinja2", "numpy")
SMOLLM2_FAMILY = "HuggingFaceTB/SmolLM2-"
DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")


def find_weights(choice: LocalModel) -> Path:
    """Return the model's GGUF file, downloading and converting it the first time."""
    if choice.file and choice.repo:
        return _checked(_download(choice.repo, choice.file))
    if choice.file:
        return _checked(Path(choice.file).expanduser())
    return _converted(choice.checkpoint)


def _checked(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise SetupError(f"Cannot read the model that [local] names, {path}: {error.strerror}.") from None
    if magic != b"GGUF":
        raise SetupError(f"The model that [local] names, {path}, is not a GGUF file.")
    return path.absolute()


def _converted(repo: str) -> Path:
    if repo != SMOLLM3 and (not repo.startswith(SMOLLM2_FAMILY) or repo.upper().endswith("GGUF")):
        raise SetupError(
            f'Name a GGUF file of {repo} in the [local] table of goalq.toml: file = "NAME.gguf".'
        )
    precision = "q4_0" if repo == SMOLLM3 else "q8_0"
    target = cache_folder() / "models" / f"{repo.replace('/', '--')}-{precision}.gguf"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                _convert(repo, target)
            if repo == SMOLLM3 and not system_template_path(target).exists():
                write_system_template(_download(repo, "chat_template.jinja"), target)
    except OSError as error:
        raise SetupError(f"Cannot write the local model to {target.parent}: {error}.") from None
    return target


def _convert(repo: str, target: Path) -> None:
    _require_extra()
    from goalq_api.local_model.convert import write_gguf

    print(f"Fetching {repo} from Hugging Face (once only)...", file=sys.stderr)
    sources = [_download(repo, name) for name in _source_names(repo)]
    unfinished = target.with_suffix(".unfinished")
    try:
        write_gguf({source.name: source for source in sources}, unfinished)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def _source_names(repo: str) -> list[str]:
    if repo != SMOLLM3:
        return [*DESCRIPTIONS, "model.safetensors"]
    index = json.loads(_download(repo, "model.safetensors.index.json").read_bytes())
    return [*DESCRIPTIONS, "chat_template.jinja", *sorted(set(index["weight_map"].values()))]


def _download(repo: str, name: str) -> Path:
    _require_extra()
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # The cache is asked first, so that a second run needs no network.
        cached = try_to_load_from_cache(repo, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repo, name))
    except Exception as error:  # The hub's errors, its HTTP client's and the disk's share no base.
        reason = next(iter(str(error).splitlines()), type(error).__name__).rstrip(".")
        raise SetupError(
            f"Could not download {name} from {repo}: {reason}. "
            "Check the names and the network, or set HF_ENDPOINT to a mirror."
        ) from None


def _require_extra() -> None:
    if not all(map(find_spec, EXTRA)):
        raise SetupError(
            "Fetching a local model needs the extra 'local'. Install goalq[local], "
            "or in a checkout run: uv run --extra local goalq ..."
        )
