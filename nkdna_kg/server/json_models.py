"""The bodies of the JSON API. They check requests, and give OpenAPI its schemas."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from nkdna_kg.model.cards import Listing
from nkdna_kg.model.decision import Source, Using

Value = str | int | float | bool | None
Case = Annotated[
    dict[str, Value | list[Any]],
    Field(description="Values by variable. One that is absent or null is missing."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Decide(Body):
    cases: list[Case] = Field(min_length=1)
    using: Using = "all"
    why: bool = Field(False, description="Give the reasons for each decision.")


class Record(Body):
    rows: list[Case] = Field(min_length=1, description="Each with its outcome.")
    target: str | None = Field(None, description="The outcome's name, to start a new domain.")
    keep: list[str] = Field([], description="Fields to take in though they look like ids or text.")
    ignore: list[str] = Field([], description="Fields to leave out.")


class Remember(Body):
    case: Case
    outcome: Value = Field(None, description="What really followed, if that is known yet.")
    effects: Case = {}


class Settle(Body):
    experience: str
    outcome: Value
    effects: Case = {}


class Decision(BaseModel):
    decision: str | float | list[Any] | None
    source: Source | None
    rule: str | None
    confidence: float | None
    error: str | None = Field(None, description="Why this case alone has no decision.")
    why: dict[str, Any] | None = None


class Decisions(BaseModel):
    version: str = Field(description="The version of the domain that decided.")
    decisions: list[Decision]


class Noted(BaseModel):
    notes: list[str]


class Recorded(Noted):
    recorded: int = Field(description="0 if these very rows were recorded before.")


class Remembered(Noted):
    experience: str


class Listed(BaseModel):
    name: str
    version: str


class Domains(BaseModel):
    domains: list[Listed]


class Found(Noted):
    domains: list[Listing] = Field(description="The best match first.")


class Summary(Listed):
    model_config = ConfigDict(extra="allow")
    outcome: dict[str, Any]
    inputs: list[dict[str, Any]]


class Health(BaseModel):
    status: Literal["ok"]


class Failure(BaseModel):
    error: str
