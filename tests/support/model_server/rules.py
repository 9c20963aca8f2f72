"""What the three wire formats share: refusing, signing and framing."""

import hashlib
import json


class Invalid(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise Invalid(message, status)


def only(value, names):
    unknown = value.keys() - set(names.split())
    require(not unknown, f"Unknown parameters: {sorted(unknown)}")


def require_text(text):
    require(isinstance(text, str) and text.strip(), "Text must not be empty or blank.")
    return text


def sign(*values):
    """Needs no state, so a signature outlives the server that made it, as real ones do."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]


def event(type, **fields):
    return f"event: {type}\ndata: {json.dumps({'type': type, **fields})}\n\n"


def openai_error(message, code):
    return {"error": {"message": message, "type": code or "error", "param": None, "code": code}}
