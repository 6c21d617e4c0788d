"""Which jobs a budget can pay for, decided before any of them starts."""

import functools
from collections.abc import Callable, Container, Mapping, Sequence

from hone_select.calls.account import Account
from hone_select.calls.component import Component
from hone_select.calls.subjects import Subjects
from hone_select.decide.forecast import usual_calls
from hone_select.model.budget import FREE, Price
from hone_select.model.evidence import Call, Job
from hone_select.model.settings import Settings
from hone_select.stages.gate import cheapest_first

Groups = Sequence[Sequence[Job]]
_Later = Callable[[str, bool], Price]
"""The price of a later call, by its component and whether the likely price is wanted."""


def _in_currencies_of(price: Price, room: Price) -> Price:
    """Fewer calls save nothing in a currency that they do not use."""
    return Price(room.cost if price.cost else 0, room.usd if price.usd else 0)


class Pricing:
    def __init__(
        self,
        settings: Settings,
        components: Mapping[str, Component],
        subjects: Subjects,
        account: Account,
    ) -> None:
        self._settings, self._components = settings, components
        self._subjects, self._account = subjects, account
        self._dearest_usd: dict[str, float] = {}

    def learn(self, call: Call) -> None:
        """A function that reports its own money is expected to cost its dearest call so far."""
        if call.usd is not None:
            self._dearest_usd[call.component] = max(
                call.usd, self._dearest_usd.get(call.component, 0)
            )

    def price(self, component: Component, job: Job | None = None, *, likely: bool = False) -> Price:
        spec, usd = component.spec, None
        if component.quote is not None and self._account.money_capped:
            subjects = None if job is None else self._subjects.of(component, job)
            args = [] if subjects is None else self._subjects.arguments(component, subjects)[0]
            try:
                usd = component.quote(*args, likely=likely)
            except Exception:  # noqa: BLE001 - the call fails the same way, and records why
                usd = component.quote(likely=likely)
        if usd is None:
            usd = max(spec.usd or 0, self._dearest_usd.get(spec.name, 0))
        return Price(spec.cost, usd)

    def is_unpriced(self, component: Component) -> bool:
        """Under a money cap, it may yet report money that nothing has told us of."""
        is_priced = component.quote is not None or component.spec.usd is not None
        return self._account.money_capped and not is_priced

    def top_up(self, component: Component, reserved: Price) -> Price | str:
        """The reservation, raised to what the calls since have taught; or the cap in the way."""
        extra = Price(usd=max(0, self._dearest_usd.get(component.spec.name, 0) - reserved.usd))
        if component.quote is not None or not extra.usd:
            return reserved
        if cap := self._account.reserve_beside_room(extra):
            self._account.release(reserved)
            return cap
        return reserved.plus(extra)

    def admit(
        self, groups: Groups, free: Container[Job], passed: int
    ) -> tuple[dict[Job, Price], Groups, str | None]:
        """Reserve first attempts in order, so that concurrency cannot change who is paid for.

        `passed` candidates have come through this step already. Returns each admitted job's
        reservation, the groups left over, and the cap in their way.
        """
        admitted: dict[Job, Price] = {}
        waiting: list[Sequence[Job]] = []
        cap: str | None = None
        later = functools.cache(self._later_price)
        for group in groups:
            due = [job for job in group if job not in free]
            prices = {job: self.price(self._components[job.component], job) for job in due}
            total = Price(sum(p.cost for p in prices.values()), sum(p.usd for p in prices.values()))
            if total != FREE and not cap:
                cap = self._reserve(self._components[group[0].component], total, passed + 1, later)
            if cap and total != FREE:
                waiting.append(group)
                continue
            passed += 1
            admitted |= dict.fromkeys(group, FREE) | prices
        return admitted, waiting, cap

    def _reserve(self, step: Component, price: Price, count: int, later: _Later) -> str | None:
        """A generator or gate leaves room for what follows it, for `count` candidates."""
        if step.role == "generator":
            room = self._room(usual_calls(self._settings, count), later, is_first=count == 1)
            return self._account.reserve(price, room=_in_currencies_of(price, room))
        if step.role == "gate" and count > 1:
            room = self._room_after_gate(step.spec.name, count, later)
            return self._account.reserve(price, at_least=_in_currencies_of(price, room))
        return self._account.reserve(price)

    def _room_after_gate(self, name: str, count: int, later: _Later) -> Price:
        calls = usual_calls(self._settings, count)
        for gate in cheapest_first(self._settings.gates):
            del calls[gate.name]
            if gate.name == name:
                break
        for_all = self._room(calls, later, is_first=False)
        for_one = self._room({step: min(n, 1) for step, n in calls.items()}, later, is_first=False)
        # Later gates may reject most of them, so no more than half is held back for many.
        return Price(*map(min, for_all, map(max, for_one, FREE.plus(self._account.caps, 0.5))))

    def _later_price(self, name: str, likely: bool) -> Price:
        """Of one call on the last candidate made, or on an ordinary one before there is any."""
        component, made = self._components[name], self._subjects.generations
        seats = {"gate": 1, "scorer": 1, "pairwise": 2}.get(component.role)
        job = Job(name, (max(made),) * seats) if made and seats else None
        return self.price(component, job, likely=likely)

    def _room(self, calls: Mapping[str, int], later: _Later, *, is_first: bool) -> Price:
        """A model reserves many times what it then spends, but can be asked one call at a time."""
        room = FREE
        for name, count in calls.items():
            if is_first and self._components[name].quote is not None:
                # The first candidate is worth making to learn its size.
                room = room.plus(Price(self._components[name].spec.cost), count)
            elif count:
                room = room.plus(later(name, True), count - 1).plus(later(name, False))
        return room
