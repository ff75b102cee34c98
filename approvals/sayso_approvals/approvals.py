"""The parts of this package, wired to one store."""

from sayso_approvals.audit import Audit
from sayso_approvals.grants import Grants
from sayso_approvals.ledger import Ledger, PendingLimits
from sayso_approvals.notices import Notices
from sayso_approvals.pairing import Pairing
from sayso_approvals.people import People
from sayso_approvals.presence import Presence
from sayso_approvals.sessions import Sessions
from sayso_approvals.signins import SignIns
from sayso_approvals.standing import StandingAnswers
from sayso_approvals.store import Store
from sayso_approvals.tokens import Tokens


class Approvals:
    def __init__(self, store: Store, limits: PendingLimits | None = None) -> None:
        self.store = store
        self.people = People(store)
        self.pairing = Pairing(store, self.people)
        self.tokens = Tokens(store, self.people)
        self.signins = SignIns(store)
        self.ledger = Ledger(store, self.people, limits)
        self.sessions = Sessions(store)
        self.standing = StandingAnswers(store)
        self.grants = Grants(store, self.people, self.standing)
        self.notices = Notices(store)
        self.audit = Audit(store)
        self.presence = Presence(store)
