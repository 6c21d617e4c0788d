"""Which jobs a budget can pay for, decided before any of them starts."""

from collections.abc import Container, Mapping, Sequence

from hone_select.calls.account import Account
from hone_select.calls.component import Component
from hone_select.calls.subjects import Subjects
from hone_select.decide.forecast import usual_calls
from hone_select.model.budget import FREE, Price
from hone_select.model.evidence import Call, Job
from hone_select.model.settings import Settings

Groups = Sequence[Sequence[Job]]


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
        self._made_before_gating = 0

    def learn(self, call: Call) -> None:
        """A function that reports its own money is expected to cost its dearest call so far."""
        if call.usd is not None:
            self._dearest_usd[call.component] = max(
                call.usd, self._dearest_usd.get(call.component, 0)
            )

    def price(self, component: Component, job: Job | None = None) -> Price:
        spec, usd = component.spec, None
        if component.quote is not None and self._account.money_capped:
            subjects = None if job is None else self._subjects.of(component, job)
            args = [] if subjects is None else self._subjects.arguments(component, subjects)[0]
            try:
                usd = component.quote(*args)
            except Exception:  # noqa: BLE001 - the call fails the same way, and records why
                usd = component.quote()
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
            self._account.settle(reserved, FREE)
            return cap
        return reserved.plus(extra)

    def admit(
        self, groups: Groups, answered: Container[Job]
    ) -> tuple[dict[Job, Price], Groups, str | None]:
        """Reserve first attempts in order, so that concurrency cannot change who is paid for.

        Returns each admitted job's reservation, the groups left over, and the cap in their way.
        """
        if not self._account.is_capped:
            return {job: FREE for group in groups for job in group}, [], None
        admitted: dict[Job, Price] = {}
        waiting: list[Sequence[Job]] = []
        cap: str | None = None
        made = len(self._subjects.generations) - self._made_before_gating
        for group in groups:
            due = [job for job in group if job not in answered]
            prices = {job: self.price(self._components[job.component], job) for job in due}
            total = Price(sum(p.cost for p in prices.values()), sum(p.usd for p in prices.values()))
            generates = self._components[group[0].component].role == "generator"
            if not generates:
                self._made_before_gating = len(self._subjects.generations)
            if total != FREE and not cap:
                room = self._room(made + 1, total) if generates else None
                cap = self._account.reserve(total, room=room)
            if cap and total != FREE:
                waiting.append(group)
                continue
            made += 1
            admitted |= dict.fromkeys(group, FREE) | prices
        return admitted, waiting, cap

    def _room(self, count: int, generation: Price) -> Price:
        later = FREE
        for name, calls in usual_calls(self._settings, count).items():
            later = later.plus(self.price(self._components[name]), calls)
        # Making fewer candidates saves nothing in a currency that making them does not use.
        return Price(later.cost if generation.cost else 0, later.usd if generation.usd else 0)
