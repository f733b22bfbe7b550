#!/usr/bin/env python3
"""Regenerates the compiled-in price table from the data set in a LiteLLM wheel.

pip download --no-deps --dest /tmp/litellm litellm
scripts/refresh_prices.py /tmp/litellm/litellm-*.whl
"""

import argparse
import json
import re
import zipfile
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

TABLE = Path(__file__).resolve().parents[1] / "crates/agents/src/provider/prices.tsv"
DATA_SET = "litellm/model_prices_and_context_window_backup.json"
PROVIDERS = {"openai", "azure", "gemini", "anthropic", "openrouter", "groq", "deepseek"}
COLUMNS = (
    "model max_input_tokens max_output_tokens input output cached cache_written"
    " [above input output cached cache_written]"
)
RATES = (
    "input_cost_per_token",
    "output_cost_per(_reasoning)?_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
)
# The kinds of model, and the rate that each must have for what it writes.
OUTPUT_RATES: dict[str, tuple[str, ...]] = {
    "chat": ("output_cost_per_token",),
    "image_generation": ("output_cost_per_image_token",),
    "embedding": (),
}
TIER = r"_above_(\d+)k_tokens"
# These charge for more than text tokens, or are not called by the listed name.
UNPRICEABLE = re.compile(r"search|audio|tts|realtime|lyria|^ft:")


def main() -> None:
    parser = argparse.ArgumentParser(description="Regenerates the price table.")
    parser.add_argument("wheel", type=Path, help="a wheel of the litellm package")
    path: Path = parser.parse_args().wheel
    version = path.name.split("-")[1]
    today = datetime.now(UTC).date().isoformat()
    with zipfile.ZipFile(path) as wheel:
        models = priced_models(json.loads(wheel.read(DATA_SET)), today)
        licence = wheel.read(f"litellm-{version}.dist-info/licenses/LICENSE").decode()

    header = [
        f"Written on {today} by scripts/refresh_prices.py.",
        "Prices are dollars per million tokens; `-` is unknown.",
        "The second set of rates is for prompts of more tokens than `above`.",
        f"Drawn from the model price data of LiteLLM {version}, under this licence:",
        "",
        *licence[licence.index("MIT License") :].splitlines(),
        "",
        COLUMNS,
    ]
    lines = [f"# {line}".rstrip() for line in header]
    lines += [row(name, entries) for name, entries in sorted(models.items())]
    TABLE.write_text("\n".join(lines) + "\n", encoding="utf-8")


def priced_models(data_set: dict[str, Entry], today: str) -> dict[str, list[Entry]]:
    """The entries of each model that is still in service, by `provider/name`."""
    models = defaultdict(list)
    for key, entry in data_set.items():
        provider = entry.get("litellm_provider")
        if provider not in PROVIDERS or entry.get("mode") not in OUTPUT_RATES:
            continue
        name = key.removeprefix(f"{provider}/")
        if provider == "azure":
            # A deployment's name does not tell its region, so all regions count.
            name = name.rpartition("/")[2]
        # The data set writes 0 for some prices that it does not know.
        rates = ("input_cost_per_token", *OUTPUT_RATES[entry["mode"]])
        priced = all(entry.get(rate) for rate in rates)
        retired = entry.get("deprecation_date", today) < today
        if priced and not retired and not UNPRICEABLE.search(name):
            if entry["mode"] == "image_generation":
                entry["output_cost_per_token"] = entry["output_cost_per_image_token"]
            models[f"{provider}/{name}"].append(entry)
    return models


def row(name: str, entries: list[Entry]) -> str:
    short = [dearest(entries, rate) for rate in RATES]
    # Several tiers become one, at the first threshold and the highest rates.
    long = [dearest(entries, f"{rate}({TIER})?") for rate in RATES]
    cells = [
        name,
        largest(entries, "max_input_tokens"),
        largest(entries, "max_output_tokens"),
        *short,
    ]
    if long != short:
        cells += [str(first_threshold(entries)), *long]
    if entries[0]["mode"] == "embedding":
        cells[4] = "0"
    return "\t".join(cells)


def first_threshold(entries: list[Entry]) -> int:
    tiers = (re.search(f"{TIER}$", key) for entry in entries for key in entry)
    return min(int(tier[1]) for tier in tiers if tier) * 1000


def dearest(entries: list[Entry], field: str) -> str:
    """The highest rate of any region: a bound must hold for all."""
    rates = [
        rate
        for entry in entries
        for key, rate in entry.items()
        if rate and re.fullmatch(field, key)
    ]
    return f"{max(rates) * 1e6:.10g}" if rates else "-"


def largest(entries: list[Entry], field: str) -> str:
    limits = [int(entry[field]) for entry in entries if entry.get(field)]
    return str(max(limits)) if limits else "-"


if __name__ == "__main__":
    main()
