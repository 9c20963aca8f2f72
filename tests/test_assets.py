"""How the console and the widget are served, from a stand-in for their build."""

import re

import pytest

SCRIPT = "export const filler = 1;\n" * 100


@pytest.fixture
async def url(start, tmp_path):
    for name, text in {
        "console/index.html": '<meta nonce="STYLE_NONCE">',
        "console/assets/main-abc.js": SCRIPT,
        "widget/widget.js": SCRIPT,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return (await start(web_dir=tmp_path)).owner.url


async def test_deep_links_get_the_page_with_a_fresh_nonce_and_other_paths_do_not(url, http):
    nonces = set()
    for path in ("/", "/inbox", "/chat/ses_1"):
        async with http.get(url + path) as page:
            policy = page.headers["content-security-policy"]
            (nonce,) = re.findall(r"'nonce-(\S+?)'", policy)
            assert await page.text() == f'<meta nonce="{nonce}">'
            assert "script-src 'self';" in policy and "unsafe" not in policy
            nonces.add(nonce)
    assert len(nonces) == 3
    for path in ("/chatter", "/hooks/nothing", "/static/console/assets/gone.js"):
        async with http.get(url + path) as missing:
            assert (missing.status, missing.headers.get("cache-control")) == (404, None)


async def test_hashed_files_are_kept_and_any_site_can_load_the_widget(url, http):
    async with http.get(f"{url}/static/console/assets/main-abc.js") as file:
        assert (await file.text(), file.headers["content-encoding"]) == (SCRIPT, "gzip")
        assert "immutable" in file.headers["cache-control"]
    async with http.get(f"{url}/widget.js", headers={"origin": "https://shop.example"}) as file:
        assert (await file.text(), file.headers["content-encoding"]) == (SCRIPT, "gzip")
        assert file.headers["access-control-allow-origin"] == "*"
        assert file.headers["cache-control"] == "no-cache"


async def test_a_compressed_file_equals_the_plain_one_and_follows_a_new_build(url, http, tmp_path):
    async def load(**headers):
        async with http.get(f"{url}/widget.js", headers=headers) as file:
            assert "Accept-Encoding" in file.headers["vary"]
            return file.status, file.headers.get("content-encoding"), await file.text()

    for text in (SCRIPT, SCRIPT + "// new"):
        (tmp_path / "widget/widget.js").write_text(text)
        assert await load() == await load() == (200, "gzip", text)
        assert await load(**{"accept-encoding": "identity"}) == (200, None, text)
    assert await load(range="bytes=0-5") == (206, None, "export")
    async with http.head(f"{url}/widget.js") as head:
        assert await load(**{"if-none-match": head.headers["etag"]}) == (304, None, "")
