import shutil

PROGRAMS = {"chromium": "chromium", "firefox": "firefox-esr"}


def launch(playwright, name="chromium"):
    """The system's own browser, without its background traffic."""
    path = shutil.which(PROGRAMS[name])
    if name == "firefox":  # this channel drives an ordinary Firefox, over WebDriver BiDi
        return playwright.firefox.launch(channel="moz-firefox", executable_path=path)
    flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    return playwright.chromium.launch(executable_path=path, args=flags)
