"""The frameworks' images, files and content blocks, as the service's."""

import base64
import json
import re

from ..context import SkillError
from ..results import write_json
from . import PACKAGES, is_a, package_of

MCP_BLOCKS = ("TextContent", "ImageContent", "AudioContent", "EmbeddedResource", "ResourceLink")
BLOCK_KEYS = "type text data mimeType resource uri name title description size blob annotations".split()
DATA_URL = re.compile(r"data:([^;,]+)[^,]*;base64,(.*)", re.S)


def is_mcp(value, *names):
    return is_a(value, "mcp", *names) or is_a(value, "mcp_types", *names)


def text_block(value):
    return {"type": "text", "text": value if isinstance(value, str) else write_json(value)}


def bytes_block(mime_type, data, name=None):
    kind = mime_type.partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "data": data, "mimeType": mime_type}
    return {"type": "resource", "resource": {"uri": f"file:///{name}" if name else "result:bytes", "mimeType": mime_type, "blob": data}}


def url_block(url, name=None):
    inline = DATA_URL.fullmatch(url)
    return bytes_block(*inline.groups(), name) if inline else {"type": "resource_link", "uri": url, "name": name or url}


def known_keys(block):
    return {key: known_keys(value) if key == "resource" else value for key, value in block.items() if key in BLOCK_KEYS}


def block_of(value):
    """None for a value that is plain data."""
    if type(value) in (str, int, float, bool, dict, list):
        return None
    if is_a(value, "fastmcp", "Image", "Audio", "File") or is_a(value, "mcp", "Image", "Audio"):
        method = next(filter(None, (getattr(value, f"to_{kind}_content", None) for kind in ("image", "audio", "resource"))))
        value = method()
    if is_mcp(value, *MCP_BLOCKS):
        return known_keys(value.model_dump(mode="json", by_alias=True, exclude_none=True))
    if is_a(value, "pydantic_ai", "BinaryContent"):
        return bytes_block(value.media_type, base64.b64encode(value.data).decode())
    if is_a(value, "pydantic_ai", "FileUrl"):
        return url_block(value.url)
    if is_a(value, "agents", "ToolOutputText"):
        return text_block(value.text)
    if is_a(value, "agents", "ToolOutputImage") and value.image_url:
        return url_block(value.image_url)
    if is_a(value, "agents", "ToolOutputFileContent") and (value.file_data or value.file_url):
        is_bare = value.file_data and not DATA_URL.fullmatch(value.file_data)
        url = f"data:application/octet-stream;base64,{value.file_data}" if is_bare else value.file_data or value.file_url
        return url_block(url, value.filename)
    return None


def langchain_block(value):
    """LangChain's blocks are plain dicts."""
    kind = value.get("type") if isinstance(value, dict) else None
    if kind == "text" and value.keys() <= {"type", "text", "id"} and isinstance(value.get("text"), str):
        return text_block(value["text"])
    if kind in ("image", "audio", "file") and value.get("mime_type") and (value.get("base64") or value.get("data")):
        return bytes_block(value["mime_type"], value.get("base64") or value["data"], value.get("filename"))
    if kind == "image_url" and isinstance(value.get("image_url"), dict):
        return url_block(value["image_url"]["url"])
    return None


def content_of(blocks):
    first = blocks[0] if len(blocks) == 1 else {}
    if first.keys() == {"type", "text"}:
        return first["text"]
    resource = first.get("resource", {})
    if "blob" in resource and "mimeType" in resource and resource["uri"].startswith("file:"):
        return {"contentType": resource["mimeType"], "base64": resource["blob"], "filename": resource["uri"].rpartition("/")[2]}
    return {"$content": blocks}


def repeats(block, data):
    try:
        return json.loads(block.get("text", "")) == data
    except ValueError:
        return False


def mcp_result(result):
    fields = vars(result)
    blocks = [block_of(each) for each in result.content]
    if fields.get("is_error") or fields.get("isError"):
        raise SkillError("\n".join(block["text"] for block in blocks if "text" in block) or "The tool failed.")
    data = fields.get("structured_content", fields.get("structuredContent"))
    if data is None:
        return content_of(blocks)
    return data if all(repeats(block, data) for block in blocks) else {**data, "$content": blocks}


def result_of(tool, value):
    if tool.returns_artifact:
        value, _ = value
    if is_a(value, "fastmcp", "ToolResult") or is_mcp(value, "CallToolResult"):
        return mcp_result(value)
    if is_a(value, "langchain_core", "ToolMessage"):
        if value.status == "error":
            raise SkillError(value.content)
        value = value.content
    if is_a(value, "pydantic_ai", "ToolReturn"):
        more = [value.content] if isinstance(value.content, str) else list(value.content or ())
        if not more:
            return result_of(tool, value.return_value)
        return {"$content": [block_of(each) or text_block(each) for each in [value.return_value, *more]]}
    items = value if type(value) in (list, tuple) else [value]
    blocks = [block_of(each) for each in items]
    if tool.framework == "LangChain" and items is value and all(map(langchain_block, items)):
        blocks = [langchain_block(each) for each in items]
    return content_of([block or text_block(item) for block, item in zip(blocks, items)]) if any(blocks) else value


def is_converted(hint_parts):
    """Whether a return hint names a type that `result_of` may change, so that it does not describe the result."""
    return any(package_of(part) in PACKAGES for part in hint_parts)
