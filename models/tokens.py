"""Token counts and their cost, for one call or as a total."""

from dataclasses import dataclass

MAX_CALL_TOKENS = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Usage:
    """Cached and cache-write tokens are inside the input; reasoning tokens inside the output."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float | None = 0.0  # None if any call had no known price
    estimated: bool = False  # some count is ours, because the provider reported none

    def is_credible(self) -> bool:
        """As one call's. A negative count would refill a budget, and a huge one overflow it."""
        cache = self.cached_tokens, self.cache_write_tokens
        counts = self.input_tokens, self.output_tokens, self.reasoning_tokens, *cache
        return min(counts) >= 0 and max(counts) <= MAX_CALL_TOKENS

    def __add__(self, other: "Usage") -> "Usage":
        ours, theirs = self.cost_usd, other.cost_usd
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
            None if ours is None or theirs is None else ours + theirs,
            self.estimated or other.estimated,
        )
