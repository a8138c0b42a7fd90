from urllib.request import urlopen


def fetch_url(url: str) -> str:
    return urlopen(url).read().decode()


async def announce(reporter, lines):
    await reporter.info("Pricing", extra={"lines": lines})
    await reporter.report_progress(lines, 10, "priced")
