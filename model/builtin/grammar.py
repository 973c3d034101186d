"""Generated English in which the word after a pronoun depends on what the pronoun refers to.

Every noun has one thing that only it does (dogs bark, bells ring). To predict the word after "it",
a model must therefore work out which noun "it" stands for, and fetch that noun.
"""

import random
import zlib
from dataclasses import dataclass

KINDS = ("gender", "number", "animacy", "meaning")


@dataclass(frozen=True)
class Noun:
    singular: str
    plural: str  # Empty for a name.
    deed: str
    group: str


def nouns(group: str, table: str) -> list[Noun]:
    """Reads entries of the form `dog/dogs barked at the moon`, separated by commas."""
    entries = (entry.strip().split(" ", 1) for entry in table.split(","))
    return [Noun(*forms.partition("/")[::2], deed, group) for forms, deed in entries]


NOUNS = [
    *nouns(
        "male",
        """king/kings ruled the land, boy/boys played outside, man/men whistled a tune,
        father/fathers cooked dinner, brother/brothers danced all night, uncle/uncles told a joke,
        prince/princes bowed, grandfather/grandfathers snored all night, john laughed,
        tom sneezed, omar smiled""",
    ),
    *nouns(
        "female",
        """queen/queens waved to the crowd, girl/girls climbed a tree, woman/women sang a song,
        mother/mothers read a story, sister/sisters ran home, aunt/aunts painted the wall,
        princess/princesses rode away, grandmother/grandmothers drove home, mary shouted,
        anna yawned, mei whispered""",
    ),
    *nouns(
        "person",
        """boss/bosses called a meeting, employee/employees worked overtime,
        guide/guides led the way, doctor/doctors cured a cold, teacher/teachers taught a class,
        farmer/farmers planted corn, baker/bakers baked bread, pilot/pilots landed safely,
        customer/customers paid the bill, seller/sellers refunded the money""",
    ),
    *nouns(
        "animal",
        """animal/animals growled, dog/dogs barked at the moon, cat/cats purred,
        bird/birds chirped in the tree, horse/horses galloped away, cow/cows mooed,
        lion/lions roared, duck/ducks quacked, frog/frogs croaked all night, wolf/wolves howled,
        mouse/mice squeaked, bee/bees buzzed, snake/snakes hissed, owl/owls hooted""",
    ),
    *nouns(
        "thing",
        """robot/robots beeped, box/boxes fell over, bell/bells rang, clock/clocks ticked,
        door/doors creaked, kettle/kettles boiled, ball/balls bounced away, lamp/lamps flickered,
        car/cars skidded on the road, boat/boats sank in the river, glass/glasses shattered,
        balloon/balloons popped, phone/phones vibrated, trophy/trophies gleamed""",
    ),
]
PRONOUNS = {
    "male": ["he"],
    "female": ["she"],
    "person": ["he", "she"],
    "animal": ["it"],
    "thing": ["it"],
}

# "A scared B because..." goes on about A, and "A feared B because..." about B.
CAUSE_FIRST = ["scared", "startled", "surprised", "amused", "annoyed", "pleased", "woke"]
CAUSE_SECOND = ["feared", "liked", "loved", "admired", "noticed", "avoided", "hated"]
NEUTRAL = ["saw", "watched", "heard", "found", "followed", "chased"]
SOCIAL = ["thanked", "helped", "met", "visited", "asked"]
LINKS = ["because", "because", "when", "while", "as", "before", "after", "until", "and then"]
OPENERS = ["yesterday", "today", "one day", "last night", "at first", "later", "this morning"]
PREPOSITIONS = ["beside", "outside", "near", "behind", "at", "by"]
PLACES = ["river bank", "bank", "store", "park", "house", "school", "bridge", "garden", "station"]
ADJECTIVES = ["old", "little", "big", "small", "new", "strange", "noisy", "good"]
MOODS = ["tired", "happy", "hungry", "angry", "late", "afraid", "sad", "busy"]
STATES = ["broken", "heavy", "loud", "there"]
CROSSINGS = ["street", "road", "river", "bridge"]


@dataclass(frozen=True)
class Mention:
    noun: Noun
    plural: bool

    @property
    def word(self) -> str:
        return self.noun.plural if self.plural else self.noun.singular

    @property
    def pronouns(self) -> list[str]:
        return ["they"] if self.plural else PRONOUNS[self.noun.group]

    @property
    def human(self) -> bool:
        return self.noun.group not in ("animal", "thing")

    @property
    def alive(self) -> bool:
        return self.noun.group != "thing"

    @property
    def was(self) -> str:
        return "were" if self.plural else "was"


@dataclass(frozen=True)
class Puzzle:
    """A sentence up to its pronoun, and the two nouns that the pronoun might stand for."""

    kind: str
    prompt: str
    referent: Mention
    distractor: Mention

    @property
    def answer(self) -> str:
        return self.referent.noun.deed.split()[0]


def is_held_out(a: Noun, b: Noun) -> bool:
    """One pair of nouns in five never shares a training sentence, in any order or number."""
    return zlib.crc32(" ".join(sorted([a.singular, b.singular])).encode()) % 5 == 0


def clue(referent: Mention, distractor: Mention, pronoun: str) -> str:
    """What tells the referent from the distractor."""
    if pronoun in distractor.pronouns:
        return "meaning"
    if referent.plural != distractor.plural:
        return "number"
    return "gender" if referent.human and distractor.human else "animacy"


class Writer:
    """Writes lower-case sentences from the training pairs of nouns, or from the held-out ones."""

    def __init__(self, seed: int, *, held_out: bool = False) -> None:
        self.random = random.Random(seed)
        self.held_out = held_out
        self.kinds: tuple[str, ...] = KINDS

    def text(self) -> str:
        """Mostly one sentence; sometimes several, so that late positions are trained too."""
        count = self.random.randint(2, 5) if self.chance(0.06) else 1
        return " ".join(self.sentence() for _ in range(count))

    def sentence(self) -> str:
        if self.chance(0.1):
            return self.aside()
        puzzle = self.puzzle(self.random.choice(self.kinds), referent_first=self.chance(0.5))
        referent = puzzle.referent
        if self.chance(0.08):
            state = self.random.choice(MOODS if referent.alive else STATES)
            return f"{puzzle.prompt} {referent.was} {state} ."
        return f"{puzzle.prompt} {referent.noun.deed} ."

    def puzzle(self, kind: str, *, referent_first: bool) -> Puzzle:
        while True:
            referent, distractor = self.pair()
            pronoun = self.random.choice(referent.pronouns)
            if clue(referent, distractor, pronoun) != kind:
                continue
            first, second = (referent, distractor) if referent_first else (distractor, referent)
            if kind == "meaning":
                verbs, link = CAUSE_FIRST if referent_first else CAUSE_SECOND, "because"
                if not distractor.alive:
                    continue
            else:
                verbs, link = self.verbs(first, second), self.random.choice(LINKS)
            clause = self.clause(first, self.random.choice(verbs), second)
            return Puzzle(kind, f"{clause} {link} {pronoun}", referent, distractor)

    def aside(self) -> str:
        """Sentences whose clue follows the pronoun or is missing, as in the explorer's tour."""
        first, second = self.pair()
        while not first.alive and first.noun.singular != "robot":
            first, second = self.pair()
        subject, pronoun = self.phrase(first), self.random.choice(first.pronouns)
        cannot = self.random.choice(["didn ' t", "did not", "could not"])
        crossing = self.random.choice(CROSSINGS)
        cross = f"{subject} {cannot} cross the {crossing} because"
        options = [
            f"{cross} {pronoun} {first.was} too tired , so {self.definite(first)} rested .",
            f"{cross} it was too wide , so the {crossing} stayed empty .",
            f"{subject} waited {self.place()} .",
            f"{subject} {first.noun.deed} .",
        ]
        other, its = self.phrase(second), self.random.choice(second.pronouns)
        if not second.alive:
            lift = f"{subject} {cannot} lift {other} because"
            options += [
                f"{lift} {its} {second.was} too heavy , so {self.definite(second)} stayed .",
                f"{lift} {pronoun} {first.was} too weak , so {self.definite(first)} rested .",
            ]
        if first.human and second.human:
            options += [f"{subject} told {other} that {its} must work overtime ."] * 2
        return self.random.choice(options)

    def pair(self) -> tuple[Mention, Mention]:
        while True:
            a, b = self.random.sample(NOUNS, 2)
            if is_held_out(a, b) == self.held_out:
                return self.mention(a), self.mention(b)

    def mention(self, noun: Noun) -> Mention:
        return Mention(noun, bool(noun.plural) and self.chance(0.25))

    def verbs(self, first: Mention, second: Mention) -> list[str]:
        verbs = [f"{first.was} near", f"{first.was} behind"]
        if first.alive:
            verbs += CAUSE_SECOND + NEUTRAL
        if second.alive:
            verbs += CAUSE_FIRST
        if first.human and second.human:
            verbs += SOCIAL
        return verbs

    def clause(self, first: Mention, verb: str, second: Mention) -> str:
        # The optional parts move the nouns about, so that no position gives the answer away.
        opener = f"{self.random.choice(OPENERS)} " if self.chance(0.15) else ""
        place = f" {self.place()}" if self.chance(0.2) else ""
        return f"{opener}{self.phrase(first)} {verb} {self.phrase(second)}{place}"

    def phrase(self, mention: Mention) -> str:
        if not mention.noun.plural:
            return mention.word
        words = f"{self.random.choice(ADJECTIVES)} " if self.chance(0.2) else ""
        words += mention.word
        if self.chance(0.8):
            return f"the {words}"
        indefinite = "two" if mention.plural else "an" if words[0] in "aeiou" else "a"
        return f"{self.random.choice([indefinite, 'my', 'our'])} {words}"

    def definite(self, mention: Mention) -> str:
        return f"the {mention.word}" if mention.noun.plural else mention.word

    def place(self) -> str:
        return f"{self.random.choice(PREPOSITIONS)} the {self.random.choice(PLACES)}"

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability
