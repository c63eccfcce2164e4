"""The system's Chromium, without a window."""

import contextlib
import os
import shutil

CHROMIUM = shutil.which(os.environ.get("RBIR_CHROMIUM", "chromium"))


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=flags)
