import requests

GATEWAY = "https://pay.example.com/charges"


def _payload(card, cents):
    return {"card": card, "amount": cents, "currency": "EUR"}


def charge(card, cents):
    for attempt in range(3):
        try:
            response = requests.post(GATEWAY, json=_payload(card, cents), timeout=5)
        except requests.Timeout:
            continue
        response.raise_for_status()
        return response.json()["id"]
