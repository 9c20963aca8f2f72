"""Token counts, as both of OpenAI's formats report them."""

from msgspec import Struct

from models.tokens import Usage


class Details(Struct, gc=False):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class Counts(Struct, gc=False):
    total_tokens: int | None = None
    # Chat Completions
    prompt_tokens: int | None = None
    prompt_tokens_details: Details | None = None
    completion_tokens: int | None = None
    completion_tokens_details: Details | None = None
    # Responses
    input_tokens: int | None = None
    input_tokens_details: Details | None = None
    output_tokens: int | None = None
    output_tokens_details: Details | None = None

    def usage(self) -> Usage:
        read = self.prompt_tokens or self.input_tokens or 0
        written = self.completion_tokens or self.output_tokens or 0
        cache = self.prompt_tokens_details or self.input_tokens_details or Details()
        output = self.completion_tokens_details or self.output_tokens_details or Details()
        # Gemini bills reasoning as output, yet counts it in the total only.
        hidden = max(0, (self.total_tokens or 0) - read - written) if read else 0
        return Usage(
            read,
            written + hidden,
            cache.cached_tokens or 0,
            cache.cache_write_tokens or 0,
            output.reasoning_tokens or hidden,
        )
