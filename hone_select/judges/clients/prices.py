"""Dollars for tokens: the user's own price, or else the list of genai-prices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Usage = Mapping[str, int]
"""Counts under the names of genai-prices. `input_tokens` includes the cached and audio ones."""
_CHANGES_THE_PRICE = ("service_tier", "speed", "inference_geo")
# A service may bill any input token as written to its cache, which can be dearer.
_DEARER_INPUT = ((), ("cache_write_tokens",), ("cache_write_tokens", "cache_write_1h_tokens"))


@dataclass(frozen=True)
class Prices:
    model: str
    url: str
    per_million: tuple[float, float] | None
    """Dollars for a million input tokens, and for a million output tokens."""

    def of(self, usage: Usage, settings: Mapping[str, Any]) -> float | None:
        """None if the price is unknown."""
        if self.per_million is not None:
            counts = usage["input_tokens"], usage.get("output_tokens", 0)
            return sum(n * usd for n, usd in zip(counts, self.per_million, strict=True)) / 1e6
        import genai_prices

        try:
            # By address and never by name alone, or a model that you host gets a seller's price.
            found = genai_prices.calc_price(
                genai_prices.Usage(**{name: count for name, count in usage.items() if count}),
                self.model,
                provider_api_url=self.url,
                price_context={k: settings[k] for k in _CHANGES_THE_PRICE if k in settings},
            )
        except (LookupError, ValueError):  # The second: counts that do not add up.
            return None
        return float(found.total_price)

    def at_most(self, usage: Usage, settings: Mapping[str, Any]) -> float | None:
        text = usage["input_tokens"] - usage.get("input_audio_tokens", 0)
        prices = (self.of({**usage, **dict.fromkeys(k, text)}, settings) for k in _DEARER_INPUT)
        return max((price for price in prices if price is not None), default=None)
