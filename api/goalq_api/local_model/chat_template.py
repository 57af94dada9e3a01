"""SmolLM3's prompt format, as an Ollama template.

The model's own Jinja template leaves earlier tool calls out, so the turns are in smollm3_turns.gotmpl. The
system message is taken from it, so that the tools are offered in the wording that the model was trained on.
"""

import re
from importlib.resources import files
from pathlib import Path

_SYSTEM = '{{ or .System "You are a helpful assistant." }}'
_TOOLS = "{{ range $n, $tool := .Tools }}{{ if $n }}\n{{ end }}{{ $tool.Function }}{{ end }}"


def write_system_template(jinja: Path, weights: Path) -> None:
    """Render the model's template with Ollama's placeholders as values, and save it beside the weights."""
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    # These tags only mark text for training.
    source = re.sub(r"{%-? *(end)?generation *-?%}", "", jinja.read_text(encoding="utf-8"))
    template = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(source)
    with_tools, without = (
        template.render(
            messages=[{"role": "system", "content": _SYSTEM}],
            tools=tools,
            enable_thinking=False,
            strftime_now=lambda _: "{{ currentDate }}",
        ).rstrip()
        for tools in ([_TOOLS], [])
    )
    text = "{{ if .Tools }}" + with_tools + "{{ else }}" + without + "{{ end }}\n"
    system_template_path(weights).write_text(text, encoding="utf-8")


def system_template_path(weights: Path) -> Path:
    """Where the system message's template is kept."""
    return weights.with_suffix(".gotmpl")


def ollama_template(weights: Path) -> str:
    """Return the whole template for the model in `weights`."""
    parts = system_template_path(weights), files(__package__).joinpath("smollm3_turns.gotmpl")
    return "".join(part.read_text(encoding="utf-8") for part in parts)
