"""How the demos show another extractor's rules."""

from nkdna_kg.api.domain import Domain


def beside_the_list(method: str, domain: Domain) -> str:
    scores = {name: score.value for name, score in domain.scores.items()}
    return (
        f"{method}:\n\n{domain.rules}\n\n"
        f"Fidelity {scores['fidelity']:.1%} with {scores['size']:.0f} conditions; the default list "
        f"has {scores['list fidelity']:.1%} with {scores['list size']:.0f}.\n"
    )
