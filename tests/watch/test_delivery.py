"""From the outbox to real servers on loopback: mail, a webhook, a proxy and Alertmanager."""

import email
import email.policy
import sqlite3
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import httpx
import pytest
from aiosmtpd.controller import Controller
from watch.plant import PUMPS, readings
from watch.servers import alertmanager, eventually, free_port

from tocsin.errors import TocsinError
from tocsin.watch.network import http_client
from tocsin.watch.notify import Context, Courier, open_receiver, receiver_names
from tocsin.watch.settings import read_settings
from tocsin.watch.store import Incident, Store, iso_time

CONSOLE = "https://tocsin.example.com/plant"
FAULT = [("north", 200, 215)]


def incident(id="a1", **fields):
    now = time.time()
    usual = {
        "monitor": "pumps", "kind": "anomaly", "start": now - 600, "last": now, "opened_at": now,
        "reason": "temp = 60", "zoned": True, "machine": "north",
    }  # fmt: skip
    return Incident(id=id, **usual | fields)


def ended(opened):
    return replace(opened, state="resolved", resolved_at=time.time())


@contextmanager
def receiver_for(plant, notify, monitor=PUMPS):
    plant.configure(monitor, notify=notify)
    settings, secrets = read_settings(plant.file)
    (wanted,) = receiver_names(settings).values()
    with closing(open_receiver(wanted, Context(settings, secrets, CONSOLE))) as receiver:
        yield receiver


@contextmanager
def courier_for(plant, notify):
    """Yields a function that puts incidents in the outbox, and delivers what is due."""
    with receiver_for(plant, notify) as receiver, Store(plant.folder, create=True) as store:
        courier = Courier("it", receiver, store)

        def deliver(*incidents):
            store.post(incidents, ["it"])
            courier.deliver()

        yield deliver


@pytest.fixture
def mailbox():
    """Its `notify` is the table that sends to it."""

    class Mailbox(list):
        refusal = None

        async def handle_DATA(self, _server, _session, envelope):
            if not self.refusal:
                self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return self.refusal or "250 OK"

    server = Controller(box := Mailbox(), hostname="127.0.0.1", port=free_port())
    addresses = "from=tocsin@example.com&to=me@example.com"
    box.notify = f'url = "mailto://127.0.0.1:{server.port}?{addresses}"'
    server.start()
    yield box
    server.stop()


@pytest.fixture(scope="module")
def pager(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alertmanager")
    with alertmanager(folder, f"http://127.0.0.1:{free_port()}", free_port()) as url:
        yield url


def alerts(pager, id):
    return httpx.get(f"{pager}/api/v2/alerts", params={"filter": f'incident="{id}"'}).json()


def test_a_fault_is_mailed_when_it_opens_and_when_it_ends(plant, mailbox):
    plant.configure(top=f'console_url = "{CONSOLE}"', notify=mailbox.notify)
    plant.once(readings(0, 150))
    plant.once(readings(150, 210, faults=FAULT))
    assert not plant.once(readings(210, 260, faults=FAULT)).failed
    ((id, severity),) = plant.incidents("id", "severity")
    states = [severity.capitalize(), "Resolved"]
    assert [mail["Subject"] for mail in mailbox] == [f"{it}: pumps, north" for it in states]
    for mail in mailbox:
        text = mail.get_body(["plain"]).get_content()
        assert text.startswith("temp = ")
        assert f"{CONSOLE}/incidents/{id}" in text


def test_a_name_stays_text_in_a_mail(plant, mailbox):
    name = "<b>x</b>\r\nBcc: them@example.com @everyone [click](http://example.com)"
    with receiver_for(plant, mailbox.notify) as receiver:
        receiver.send(incident(machine=name, reason=name), [])
    (mail,) = mailbox
    assert mail["Bcc"] is None
    for part in mail.walk():
        if part.get_content_maintype() == "text":
            text = part.get_content()
            assert "@everyone" not in text
            assert "](http" not in text
            assert ("<b>" in text) == (part.get_content_subtype() == "plain")


def test_a_test_message_tells_which_receiver_works(plant, hook, mailbox, cli):
    plant.configure(notify=f'{mailbox.notify}\n[[notify]]\nwebhook = "{hook.url}"')
    assert cli("watch", plant.file, "--send-test").code == 0
    assert (mailbox[0]["Subject"], len(hook.posts)) == ("A test from Tocsin", 1)
    mailbox.refusal = "550 No such mailbox"
    run = cli("watch", plant.file, "--send-test")
    assert (run.code, "No such mailbox" in run.out, len(hook.posts)) == (1, True, 2)
    assert not (plant.folder / "state").exists()


def test_pagerduty_resolves_what_it_opened(plant, hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.pagerduty.PAGERDUTY_API_LOOKUP", {"us": hook.url})
    with courier_for(plant, 'url = "pagerduty://routing@key"') as deliver:
        deliver(first := incident("a1"), incident("b2"), ended(first))
    assert hook.said("event_action", "dedup_key") == [
        ("trigger", "tocsin-a1"), ("resolve", "tocsin-a1"), ("trigger", "tocsin-b2"),
    ]  # fmt: skip
    assert hook.posts[0]["links"] == [{"href": f"{CONSOLE}/incidents/a1"}]


def test_opsgenie_closes_what_it_opened_before_a_restart(plant, hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.opsgenie.OPSGENIE_API_LOOKUP", {"us": hook.url})
    first = incident("a1")
    for message, id in ((first, "one"), (incident("b2"), "two"), (ended(first), "three")):
        hook.answer = f'{{"requestId": "{id}"}}'
        with courier_for(plant, 'url = "opsgenie://key"') as deliver:
            deliver(message)
    assert hook.paths == ["/hook", "/hook", "/hook/one/close?identifierType=id"]
    assert [post["alias"] for post in hook.posts[:2]] == ["tocsin-a1", "tocsin-b2"]


def test_a_receiver_gets_only_what_is_severe_enough(plant, hook):
    notify = f'url = "json://127.0.0.1:{hook.port}/hook"\nmin_severity = "critical"'
    mild, worse = incident("a1"), incident("b2", severity="critical")
    with courier_for(plant, notify) as deliver:
        deliver(mild, ended(mild), replace(worse, severity="warning"), worse, ended(worse))
    assert hook.said("title") == [("Critical: pumps, north",), ("Resolved: pumps, north",)]


@pytest.mark.parametrize("status", [400, 502])
@pytest.mark.parametrize("key", ["webhook = 'http", "url = 'json"])
def test_a_message_that_always_fails_blocks_no_other(plant, hook, key, status):
    token = "a-token-in-the-path"
    hook.status_for = lambda body: status if "stuck" in str(body) else 200
    hook.answer = f"no route for /{token}"
    stuck = incident("a1", machine="stuck")
    with courier_for(plant, f"{key}://127.0.0.1:{hook.port}/{token}'") as deliver:
        for batch in ([stuck, incident("b2"), ended(stuck)], [incident("c3")]):
            with pytest.raises(TocsinError, match=r"no route for /\*\*\*"):
                deliver(*batch)
    assert len(hook.posts) == 2


def test_a_message_is_not_sent_again_while_the_store_cannot_be_written(plant, hook, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("The disk is full.")

    monkeypatch.setattr("tocsin.watch.notify._courier._LONGEST_RETRY_SECONDS", 0)
    with courier_for(plant, f'webhook = "{hook.url}"') as deliver:
        with monkeypatch.context() as patch:
            patch.setattr(Store, "delivered", full)
            for batch in ([incident()], []):
                with pytest.raises(sqlite3.OperationalError, match="full"):
                    deliver(*batch)
        deliver()
    assert len(hook.posts) == 1


def test_a_secret_in_a_label_is_sent_but_not_stored(plant, hook, monkeypatch):
    monkeypatch.setenv("ROUTE", "a-routing-key")
    plant.configure(PUMPS + 'labels = { route = "key ${ROUTE}" }')
    plant.once(readings(0, 210, faults=FAULT))
    assert hook.posts[0]["labels"] == {"route": "key a-routing-key"}
    assert not any(b"a-routing" in file.read_bytes() for file in plant.folder.glob("state/*"))


def test_a_label_from_the_source_cannot_read_the_environment(plant, hook, monkeypatch):
    monkeypatch.setenv("ROUTE", "a-routing-key")
    with receiver_for(plant, f'webhook = "{hook.url}"') as receiver:
        receiver.send(incident(labels={"pod": "${ROUTE}"}), [])
    assert hook.posts[0]["labels"] == {"pod": "${ROUTE}"}


@pytest.mark.parametrize(
    ("exceptions", "direct"), [("fd00::/8", False), ("fd00::/8, 127.0.0.0/8", True), ("*", True)]
)
def test_a_proxy_is_used_except_for_address_ranges(hook, monkeypatch, exceptions, direct):
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{hook.port}")
    monkeypatch.setenv("no_proxy", exceptions)
    with http_client(url := f"http://127.0.0.1:{free_port()}", {}, 5) as client:
        if direct:
            with pytest.raises(httpx.ConnectError):
                client.post(url, json={})
        else:
            client.post(url, json={})
    assert len(hook.posts) == (not direct)


def test_a_proxy_that_cannot_be_used_is_named(hook, monkeypatch):
    monkeypatch.setenv("http_proxy", f"gopher://127.0.0.1:{hook.port}")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(TocsinError, match="HTTP_PROXY"):
        http_client(hook.url, {}, 5)


def test_every_label_is_valid_for_alertmanager_and_none_is_lost(plant, pager):
    labels = {"service.name": "a", "service_name": "b", "1st": "c", "severity": "d", "empty": ""}
    with receiver_for(plant, f'alertmanager = "{pager}"') as receiver:
        receiver.send(incident("labels", labels=labels), [])
    (alert,) = alerts(pager, "labels")
    assert alert["labels"] == {
        "alertname": "TocsinAnomaly", "monitor": "pumps", "machine": "north", "incident": "labels",
        "severity": "warning", "exported_severity": "d", "service_name": "a",
        "exported_service_name": "b", "_1st": "c",
    }  # fmt: skip


def test_an_incident_that_gets_worse_is_a_new_alert_in_place_of_the_old(plant, pager):
    with receiver_for(plant, f'alertmanager = "{pager}"') as receiver:
        receiver.send(incident("worse"), [])
        receiver.send(worse := incident("worse", severity="critical", pages=2), [])
        assert [alert["labels"]["severity"] for alert in alerts(pager, "worse")] == ["critical"]
        receiver.send(worse := replace(worse, pages=3), [])
        assert [alert["labels"]["page"] for alert in alerts(pager, "worse")] == ["3"]
        receiver.send(ended(worse), [])
    eventually(lambda: not alerts(pager, "worse"), seconds=5)


def silence(pager, **patterns):
    matchers = [{"name": name, "value": text, "isRegex": True} for name, text in patterns.items()]
    times = {"startsAt": iso_time(time.time() - 1), "endsAt": iso_time(time.time() + 600)}
    body = {"matchers": matchers, "createdBy": "me", "comment": "", **times}
    httpx.post(f"{pager}/api/v2/silences", json=body).raise_for_status()


def states(pager, id, label="machine"):
    return {each["labels"].get(label): each["status"]["state"] for each in alerts(pager, id)}


def test_a_group_is_silenced_while_all_its_machines_are(plant, pager):
    members = [incident(name, machine=name, labels={"host": name}) for name in "xyz"]
    group = incident("group", machine=None, machines=["x", "y"])
    silence(pager, host="x|y")
    with receiver_for(plant, f'alertmanager = "{pager}"') as receiver:
        receiver.send(group, members[:2])
        assert states(pager, "group") == {None: "suppressed"}
        receiver.repeat([(group, members)])
        eventually(lambda: states(pager, "group") == {None: "active"}, seconds=5)


def test_an_incident_that_others_join_pages_again_only_if_a_silence_would_hide_them(plant, pager):
    members = [incident(name, machine=name) for name in "pq"]
    group = incident("joined", machine=None, machines=["p", "q"])
    with receiver_for(plant, f'alertmanager = "{pager}"') as receiver:
        receiver.send(incident("joined", machine="p"), [])
        receiver.repeat([(group, members)])
        assert states(pager, "joined") == {"p": "active"}
        silence(pager, machine="p")
        receiver.repeat([(group, members)])
        eventually(lambda: states(pager, "joined") == {None: "active"}, seconds=5)


def test_each_team_gets_its_alert_of_a_group_and_silences_only_its_own(plant, pager):
    members = [incident("r", machine="r", labels={"team": "water"})]
    members += [incident(name, machine=name, monitor="other") for name in "st"]
    silence(pager, machine="s|t")
    monitor = PUMPS + 'labels = { team = "water" }'
    with receiver_for(plant, f'alertmanager = "{pager}"', monitor) as receiver:
        receiver.send(incident("teams", machine=None, machines=list("rst")), members)
    assert states(pager, "teams", "team") == {"water": "active", None: "suppressed"}
