"""The `[[notify]]` tables. See docs/paging.md."""

import functools
from typing import Annotated, ClassVar

from pydantic import Field, Tag, field_validator

from tocsin.watch.settings._values import Headers, HttpUrl, TomlTable, one_of
from tocsin.watch.store import SEVERITIES, Severity


class HttpReceiverSettings(TomlTable):
    url: HttpUrl
    headers: Headers = Field(default_factory=dict)
    min_severity: Severity = SEVERITIES[0]


class WebhookSettings(HttpReceiverSettings):
    kind: ClassVar[str] = "webhook"
    url: HttpUrl = Field(alias="webhook")


class AlertmanagerSettings(HttpReceiverSettings):
    kind: ClassVar[str] = "alertmanager"
    url: HttpUrl = Field(alias="alertmanager")


class AppriseSettings(TomlTable):
    url: str
    min_severity: Severity = SEVERITIES[0]

    @field_validator("url")
    @classmethod
    def _names_a_service(cls, url: str) -> str:
        if not _service_name(url):
            raise ValueError(
                "must be a URL of Apprise with all its parts, such as slack://... or mailtos://... "
                "(see https://appriseit.com/services/). For a plain webhook, use the key webhook"
            )
        return url

    @property
    def kind(self) -> str:
        return _service_name(self.url)


@functools.cache
def _service_name(url: str) -> str:
    """Empty if Apprise cannot use the URL."""
    from apprise import Apprise

    service = Apprise.instantiate(url)
    return "" if service is None else str(service.service_name).lower()


ReceiverSettings = Annotated[
    Annotated[WebhookSettings, Tag("<webhook>")]
    | Annotated[AlertmanagerSettings, Tag("<alertmanager>")]
    | Annotated[AppriseSettings, Tag("<url>")],
    one_of("url", "webhook", "alertmanager"),
]
