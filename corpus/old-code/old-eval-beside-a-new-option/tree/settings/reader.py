import os


def flag(name):
    return os.environ.get(name, "") == "1"


def lookup(name, default="None"):
    text = os.environ.get(name, default)
    text = text.strip()
    return eval(text)


def names(prefix):
    return [name for name in os.environ if name.startswith(prefix)]
