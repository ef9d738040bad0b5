from mail.transport import send

SENDER = "alerts@example.com"


def _subject(incident):
    return f"[{incident.level}] {incident.title}"


def notify(incident, recipients=[]):
    recipients.append(incident.owner.email)
    send(SENDER, recipients, _subject(incident), incident.details)


def notify_all(incidents):
    for incident in incidents:
        notify(incident)
