"""What the three wire formats share: refusing, signing and framing."""

import base64
import hashlib
import io
import json
import re
import uuid

from PIL import Image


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


def require_name(name):
    require(re.fullmatch("[a-zA-Z0-9_-]{1,64}", name), f"Invalid tool name: {name!r}")


def require_tools(tools, schema_field):
    require(len({tool["name"] for tool in tools}) == len(tools), "Tool names must be unique.")
    for tool in tools:
        require_name(tool["name"])
        schema = tool[schema_field]
        is_object = isinstance(schema, dict) and schema.get("type") == "object"
        require(is_object, f"The schema of {tool['name']} must be of type object.")
        combined = schema.keys() & {"oneOf", "anyOf", "allOf"}
        require(not combined, f"The schema of {tool['name']} has {combined} at the top level.")


def pictures_in(model, blocks):
    """The bytes of each, by the strictest provider's limits. A `*blind*` model takes none."""
    pictures = []
    for block in blocks:
        if block["type"] == "image":
            only(block, "type source")
            media_type, data = block["source"]["media_type"], block["source"]["data"]
        elif block["type"] in ("image_url", "input_image"):
            only(block, "type image_url")
            url = block["image_url"]["url"] if block["type"] == "image_url" else block["image_url"]
            media_type, _, data = url.removeprefix("data:").partition(";base64,")
        else:
            continue
        require("blind" not in model, f"{model} does not support image input.")
        require(len(data) <= 5 * 2**20, "The image exceeds 5 MB.")
        require(re.fullmatch("image/(png|jpeg|gif|webp)", media_type), "Unsupported image type.")
        pictures.append(base64.b64decode(data, validate=True))
        with Image.open(io.BytesIO(pictures[-1])) as image:
            require(image.get_format_mimetype() == media_type, "The image is of another type.")
            require(max(image.size) <= (8000 if len(pictures) <= 20 else 2000), "Image too wide.")
    require(len(pictures) <= 100, "Too many images.")
    require(sum(map(len, pictures)) * 4 / 3 <= 20 * 10**6, "The request is too large.", 413)
    return pictures


def parsed(arguments):
    def refuse(constant):
        raise ValueError(constant)

    try:
        return json.loads(arguments, parse_constant=refuse)
    except (ValueError, RecursionError):
        raise Invalid("A call's arguments are not valid JSON.") from None


class Ledger:
    """Pairs calls with their results, as a format reads its conversation from the top."""

    def __init__(self, id_pattern="[a-zA-Z0-9_-]{1,40}"):
        self.results = []
        self.open = {}
        self._ids = set()
        self._id_pattern = id_pattern

    def call(self, id, name, arguments):
        require(re.fullmatch(self._id_pattern, id), f"Tool call id was {id}: {self._id_pattern}")
        require(id not in self._ids, f"Tool call ids must be unique: {id}")
        require_name(name)
        require(isinstance(arguments, dict), "A call's arguments must be an object.")
        self._ids.add(id)
        self.open[id] = name

    def result(self, id, text):
        require(id in self.open, f"The result for {id} follows no such call.")
        self.results.append((self.open.pop(id), require_text(text)))

    def require_settled(self):
        require(not self.open, f"Calls lack a result right after them: {list(self.open)}")


def id_of(call, prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}" if call.id is None else call.id


def sign(*values):
    """Needs no state, so a signature outlives the server that made it, as real ones do."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]


def event(type, **fields):
    return f"event: {type}\ndata: {json.dumps({'type': type, **fields})}\n\n"


def openai_error(message, code):
    return {"error": {"message": message, "type": code or "error", "param": None, "code": code}}
