"""Turns what the provider says of someone into a person's session, or into an agent."""

import json
import unicodedata
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from checkrein.auth.oidc.config import OidcConfig
from checkrein.auth.oidc.provider import claim
from checkrein.auth.principals import PRINCIPALS_LOCK, Principal, Role, principals, register, same_name, sign_ins
from checkrein.auth.sign_ins import PEOPLE, issue
from checkrein.errors import BadInput, Forbidden
from checkrein.journal.entries import Event
from checkrein.journal.journal import append_event
from checkrein.journal.records import Json
from checkrein.store.engine import Store, Transaction

AGENT_PREFIX = "mcp."

_BY_SUBJECT = principals.select().where(principals.c.subject == sa.bindparam("subject"))
_BY_NAME = principals.select().where(principals.c.name == sa.bindparam("name"))

Account = sa.Row[*tuple[Any, ...]]


class Accounts:
    """A name is tied to the provider's subject when first seen, so a later renaming there changes nobody's identity."""

    def __init__(self, store: Store, config: OidcConfig) -> None:
        self._store, self._config = store, config

    def open_session(self, claims: Json) -> str:
        """The session has the role and groups that the provider gives, whatever a token of the same name has."""
        groups = self._groups(claims)
        if (role := self._config.roles.strongest(groups)) is None:
            self._end_sessions(claims)
            raise Forbidden("None of your groups has a role in Checkrein. Ask whoever runs it to give one a role.")
        granted = {"role": role, "groups": json.dumps(groups)}
        with self._store.write() as transaction:
            account = _account(transaction, self._subject("person", claims), self._name(transaction, claims), role)
            if account.from_provider:
                transaction.execute(principals.update().filter_by(name=account.name).values(granted))
            transaction.execute(sign_ins.update().filter_by(name=account.name).where(_BY_PROVIDER).values(granted))
            session = issue(
                transaction, "session", account.name, timedelta(hours=self._config.session_hours), **granted
            )
            details = {"name": account.name, "role": role, "issuer": self._config.issuer, "subject": claims["sub"]}
            append_event(transaction, Event.SIGNED_IN, f"person:{account.name}", details)
        return session

    def agent(self, claims: Json) -> Principal:
        """A person has one agent, whichever client they use, so that a new client escapes no budget or switch."""
        client = claims.get("client_id") or claims.get("azp")
        is_own_agent = client in self._config.agent_clients
        if not (is_own_agent or (claims.get("sub") and set(self._config.roles.agent) & set(self._groups(claims)))):
            raise Forbidden("The access token names no group that may connect an agent. See oidc.roles.agent.")
        subject = self._subject("client", {"sub": client}) if is_own_agent else self._subject("agent", claims)
        with self._store.read() as transaction:
            agent = transaction.execute(_BY_SUBJECT, {"subject": subject}).first()
            person = self._tied(transaction, "person", claims)
            if agent and not (person or is_own_agent):  # They may have a token, and never have signed in.
                person = transaction.execute(_BY_NAME, {"name": agent.acts_for}).first()
        for known in filter(None, (agent, person)):
            _require_standing(known)
        if agent is not None:
            return Principal(agent.name, "agent")
        with self._store.write() as transaction:
            acts_for = None if is_own_agent else self._name(transaction, claims)
            agent = _account(transaction, subject, f"{AGENT_PREFIX}{acts_for}" if acts_for else str(client), "agent")
            acts_for = acts_for or agent.acts_for
            transaction.execute(principals.update().filter_by(name=agent.name).values(acts_for=acts_for))
            details = {"name": agent.name, "acts_for": acts_for, "issuer": self._config.issuer, "client": client}
            append_event(transaction, Event.AGENT_ADMITTED, f"agent:{agent.name}", details)
        return Principal(agent.name, "agent")

    def _end_sessions(self, claims: Json) -> None:
        with self._store.write() as transaction:
            if known := self._tied(transaction, "person", claims):
                transaction.execute(sign_ins.delete().filter_by(name=known.name).where(_BY_PROVIDER))

    def _subject(self, kind: str, claims: Json) -> str:
        return json.dumps([kind, self._config.issuer, claims.get("sub")])

    def _tied(self, transaction: Transaction, kind: str, claims: Json) -> Account | None:
        return transaction.execute(_BY_SUBJECT, {"subject": self._subject(kind, claims)}).first()

    def _groups(self, claims: Json) -> list[str]:
        found = claim(claims, self._config.groups_claim)
        return [group for group in (found if isinstance(found, list) else [found]) if isinstance(group, str)]

    def _name(self, transaction: Transaction, claims: Json) -> str:
        """One name for a person and for whom their agent acts, or a renaming would let them approve its calls."""
        transaction.lock(PRINCIPALS_LOCK)
        if person := self._tied(transaction, "person", claims):
            return str(person.name)
        if agent := self._tied(transaction, "agent", claims):
            return str(agent.name).removeprefix(AGENT_PREFIX)
        _require_unclaimed(transaction, name := self._claimed_name(claims))
        return name

    def _claimed_name(self, claims: Json) -> str:
        name = claim(claims, self._config.name_claim)
        if not isinstance(name, str):
            raise Forbidden(
                f"The provider sent no {self._config.name_claim} claim. See oidc.name_claim and oidc.scopes."
            )
        if self._config.name_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise Forbidden("The provider hasn't verified your email address, so it can't be your name here.")
        return unicodedata.normalize("NFC", name)


_BY_PROVIDER = sign_ins.c.role.is_not(None)


def _account(transaction: Transaction, subject: str, name: str, role: Role) -> Account:
    transaction.lock(PRINCIPALS_LOCK)
    if (account := transaction.execute(_BY_SUBJECT, {"subject": subject}).first()) is None:
        try:
            account, is_new = register(transaction, name, role)
        except BadInput as error:
            raise Forbidden(f"The name that the provider gives can't be used. {error.message}") from None
        is_same_kind = account.role == role or {account.role, role} <= set(PEOPLE)
        if account.subject is not None or not is_same_kind:
            raise _taken(name)
        tie = principals.update().filter_by(name=name).values(subject=subject, from_provider=is_new)
        account = transaction.execute(tie.returning(principals)).one()
    _require_standing(account)
    return account


def _require_unclaimed(transaction: Transaction, name: str) -> None:
    """It may be known only as the very name of a person with a token or a link."""
    for known in transaction.execute(principals.select()).all():
        if same_name(known.name, name):
            if known.subject is not None or known.name != name or known.role not in PEOPLE:
                raise _taken(name)
            _require_standing(known)
        elif known.subject is not None and same_name(known.name, f"{AGENT_PREFIX}{name}"):
            raise _taken(name)


def _require_standing(account: Account) -> None:
    if account.revoked_at is not None:
        raise Forbidden(f"{account.name} was revoked in Checkrein. An administrator can let them back in.")


def _taken(name: str) -> Forbidden:
    return Forbidden(f"The name {name} belongs to someone else here. Ask an administrator.")
