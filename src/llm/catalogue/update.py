"""Rewrites models.tsv from LiteLLM's table of limits and prices.

pip download --no-deps litellm
python3 src/llm/catalogue/update.py litellm-*.whl
"""

import json
import re
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

TABLE = "litellm/model_prices_and_context_window_backup.json"
PROVIDERS = ("anthropic", "deepseek", "gemini", "groq", "mistral", "openai", "xai")
NOT_FOR_CODE = re.compile(r"^ft:|audio|tts|search|realtime|robotics|computer-use|voxtral|guard|omni")
PRICES = (
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
)

Entry = dict[str, Any]


def rates(entry: Entry, suffix: str) -> str:
    """US dollars for a million tokens. Cached tokens with no price of their own cost as much as other input."""
    plain = entry.get(PRICES[0] + suffix)
    if plain is None:
        return "-"
    return ",".join(f"{(entry.get(name + suffix) or plain) * 1e6:.6g}" for name in PRICES)


def long_prompt_rates(entry: Entry) -> str:
    for name in entry:
        if found := re.fullmatch(PRICES[0] + r"(_above_(\d+)k_tokens)", name):
            return f"{found[2]}000:{rates(entry, found[1])}"
    return "-"


def flags(provider: str, name: str, entry: Entry) -> str:
    thinks = entry.get("supports_reasoning", False)
    budget = thinks and (
        (provider == "anthropic" and not entry.get("supports_adaptive_thinking")) or name.startswith("gemini-2.5")
    )
    facts = {
        "vision": entry.get("supports_vision"),
        "budget": budget,
        "levels": thinks and not budget,
        "none": entry.get("supports_none_reasoning_effort"),
        "xhigh": entry.get("supports_xhigh_reasoning_effort"),
        "max": entry.get("supports_max_reasoning_effort"),
        "old": entry.get("deprecation_date", "9999") <= datetime.now(UTC).date().isoformat(),
    }
    return ",".join(flag for flag, holds in facts.items() if holds) or "-"


def main(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        table: dict[str, Entry] = json.loads(archive.read(TABLE))
    rows: dict[str, str] = {}
    for key, entry in table.items():
        provider = entry.get("litellm_provider")
        if provider not in PROVIDERS or entry.get("mode") not in ("chat", "responses"):
            continue
        name = key.removeprefix(f"{provider}/")
        limits = [entry.get("max_input_tokens"), entry.get("max_output_tokens")]
        if NOT_FOR_CODE.search(name) or not entry.get("supports_function_calling") or not all(limits):
            continue
        columns = [*map(str, limits), rates(entry, ""), long_prompt_rates(entry), flags(provider, name, entry)]
        rows[f"{provider}\t{name}"] = "\t".join(columns)
    version = wheel.name.split("-")[1]
    lines = [
        f"# Written by update.py from LiteLLM {version} (MIT licence, copyright 2023 Berri AI).",
        "# provider, id, input limit, output limit, dollars a million (in,out,cache read,cache write), above N, flags",
        *(f"{key}\t{rows[key]}" for key in sorted(rows)),
    ]
    Path(__file__).with_name("models.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
