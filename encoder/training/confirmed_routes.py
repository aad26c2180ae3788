"""Learns, from the sessions that analysts called malicious, which routes tell of an incident."""

import math
from dataclasses import replace

import numpy as np

from conro.encoder.scoring.routes import FOREIGN, Route, RouteFinder, way_out_of

MOST_ROUTES = 50
_MOST_CANDIDATES = 500
#: Once this many people have taken a route, half of its evidence is believed.
_HALF_BELIEVED = 1.5
#: A route with less evidence than this, in nats, is not kept.
_LEAST_EVIDENCE = 1.5
_MOST_SUBJECTS = 3
#: This share of the ordinary sessions, the highest-scoring, look like incidents.
_LOOK_ALIKES = 0.01
#: Even packed, data does not leave by a way out that moved less than this share of it.
_LEAST_SENT = 0.2
#: A route is rare if no more than this many ordinary sessions took it for each confirmed one after the first.
_OTHERS_EACH = 5
#: Any other route needs this many times its lift between an ordinary session that takes it and the threshold.
_SAFETY = 1.5


def learn_routes(malicious: RouteFinder, person: np.ndarray, ordinary: RouteFinder, scores: np.ndarray) -> list[Route]:
    """Return the routes that confirmed sessions take far more often than ordinary ones. Their lifts are in nats.

    `person` numbers the confirmed sessions' users. Each session counts for one way out alone, that of its strongest
    route. What else its user sent that day teaches nothing. `scores` are the ordinary sessions' without routes.
    """
    takers: dict[Route, list[int]] = {}
    for session in range(len(person)):
        for route in _routes_of(malicious, session):
            takers.setdefault(route, []).append(session)
    candidates = sorted(takers, key=lambda route: -len(takers[route]))[:_MOST_CANDIDATES]
    look_alikes = np.argsort(-scores, kind="stable")[: math.ceil(_LOOK_ALIKES * len(scores))]
    others, share_of_look_alikes = {}, {}
    for route in candidates:
        takes_it = ordinary.takers(route)
        others[route] = np.count_nonzero(takes_it)
        share_of_look_alikes[route] = takes_it[look_alikes].mean()

    def evidence(route: Route) -> float:
        sessions = takers[route]
        share = len(sessions) / len(person)
        ratio = share / ((others[route] + 1) / len(ordinary.steps))
        # The signals have counted a route already as far as the highest-scoring innocent sessions take it too.
        news = max(1 - share_of_look_alikes[route] / share, 0)
        # People confirm a route independently. One person's further sessions add less and less.
        support = np.sum(1 + np.log(np.unique(person[sessions], return_counts=True)[1]) / 2)
        return float(news * np.log(ratio) * support / (support + _HALF_BELIEVED))

    routes: list[Route] = []
    while candidates and len(routes) < MOST_ROUTES:
        best = max(candidates, key=evidence)
        if evidence(best) < _LEAST_EVIDENCE:
            break
        routes.append(replace(best, incidents=len(takers[best]), ordinary=int(others[best]), lift=evidence(best)))
        # A way out that one session has shown is also the likeliest of another session's several.
        same_way = [route for route in candidates if route == best or route.way_out == best.way_out != ""]
        explained = {session for route in same_way for session in takers[route]}
        for route in candidates:
            if route.way_out != best.way_out:
                takers[route] = [session for session in takers[route] if session not in explained]
        candidates = [route for route in candidates if takers[route] and route != best]
    return routes


def affordable(routes: list[Route], ordinary: RouteFinder, gaps: np.ndarray) -> list[Route]:
    """Return the routes that cost few false alerts, so that the threshold need not rise for them.

    `gaps` says how far each ordinary session is below the threshold. A route that was confirmed more than once, and
    that few others take, is worth its few false alerts. Any other may bring one ordinary session near the threshold
    for every two that were confirmed. It must leave the rest well below, since later ones will come nearer, and it is
    dropped if that takes over half of its lift.
    """
    kept = []
    for route in routes:
        lift = route.lift
        if route.ordinary > _OTHERS_EACH * (route.incidents - 1):
            nearest_first = np.sort(gaps[ordinary.takers(route) & (gaps >= 0)])
            lift = nearest_first[route.incidents // 2 :].min(initial=_SAFETY * lift) / _SAFETY
        if lift >= route.lift / 2:
            kept.append(replace(route, lift=round(float(lift), 3)))
    return kept


def _routes_of(finder: RouteFinder, session: int) -> list[Route]:
    """List the routes that one confirmed session may stand for."""
    steps = finder.steps
    codes, activities = steps.activities
    places = np.arange(steps.bounds[session], steps.bounds[session + 1])
    places = places[np.argsort(-steps.rows["events"][places], kind="stable")]
    rows = steps.rows[places]

    def subjects(which: np.ndarray) -> list[str]:
        return [activities[code].subject for code in codes[places[which]][:_MOST_SUBJECTS]]

    routes = [
        Route(name.lower(), "", f"used {name}, which is outside their work")
        for name in subjects(finder.is_foreign[places] & finder.stands_out[places])
    ]
    for place in places[finder.is_unusual_exit[places]][:_MOST_SUBJECTS]:
        way_out = way_out_of(activities[codes[place]])
        if way_out.subject:  # A way out with no name is no more than a signal, whose weight is fitted.
            routes.append(Route("", way_out.word, way_out.phrase))
        sent = steps.rows["amount"][place]
        could_be_sent = finder.is_taken[places] & ((sent == 0) | (sent >= _LEAST_SENT * rows["amount"]))
        if (could_be_sent & finder.is_foreign[places]).any():
            routes.append(Route(FOREIGN, way_out.word, f"took data from outside their work and {way_out.phrase}"))
        # People go on with their usual work on the day of a theft. That is its source only if nothing else can be.
        is_unusual = could_be_sent & ~steps.is_habit[places]
        for name in subjects(is_unusual if is_unusual.any() else could_be_sent):
            routes.append(Route(name.lower(), way_out.word, f"took data from {name} and {way_out.phrase}"))
    return list(dict.fromkeys(routes))
