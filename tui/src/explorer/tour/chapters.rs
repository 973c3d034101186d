//! The tour's chapters. A test opens each stop, and checks the numbers that its caption quotes.

use attnscope_engine::trace::Kind;

use super::stop::{Scene, Stop, Subject};
use crate::explorer::tab::Tab;
use crate::explorer::views::steps::BARE;
use crate::explorer::views::steps::worked::SUMS;

pub(super) const TIRED: &str = "The animal didn't cross the street because it was too tired";
const WIDE: &str = "The animal didn't cross the street because it was too wide";

/// A title, a scene and a caption.
type Entry = (&'static str, Scene, &'static str);

/// The tour, in order. Its first chapter and its last need no download.
pub(in crate::explorer) fn stops() -> Vec<Stop> {
    const FIRST: &str = "The basics";
    let scenes = |(chapter, stops): (&'static str, &'static [Entry])| {
        stops.iter().map(move |&(title, scene, caption)| Stop {
            chapter,
            title,
            caption,
            subject: Subject::Scene(scene),
        })
    };
    let sums = SUMS.iter().map(|sum| Stop {
        chapter: FIRST,
        title: sum.title,
        caption: sum.caption,
        subject: Subject::Sum(sum.trace, sum.page()),
    });
    let later = [
        (FIRST, BASICS),
        ("Who is “it”?", PRONOUNS),
        ("Right and wrong", MISTAKES),
        ("Inside GPT-2", GPT2),
        ("Translating", T5),
        ("The end", END),
    ];
    scenes((FIRST, WELCOME)).chain(sums).chain(later.into_iter().flat_map(scenes)).collect()
}

const DOG: Scene = Scene::new(
    "builtin",
    (1, 1),
    ["it", "dog"],
    "The dog scared the cat because it barked at the moon.",
);
const UNFINISHED: Scene = Scene { text: "The dog scared the cat because it", ..DOG };

const WELCOME: &[Entry] = &[
    (
        "A map of attention",
        DOG,
        "Each row shows where a word looks. Here “it” gives “dog” 0.92 of its weight.\n\
         This is a tiny teaching model. Press t to see how it gets that number.",
    ),
    (
        "A word is a vector",
        Scene { query: "dog", ..DOG.on_page(Tab::Steps, "embed") },
        "To a model, a word is a list of numbers: a vector. These bars are the 64\n\
         numbers of “dog”. Attention lets each vector take in some of the others.",
    ),
];

const BASICS: &[Entry] = &[
    (
        "Q, K and V",
        DOG.on_page(Tab::Steps, BARE),
        "Now the real thing. From each word's vector the model makes a query Q (what\n\
         it seeks), a key K (what it is found by) and a value V (what it hands on).",
    ),
    (
        "A query meets the keys",
        DOG.on_page(Tab::Steps, "q·k"),
        "The query of “it” meets each key, as on paper. Its dot product with “dog” is\n\
         29.36, and with “cat” 18.49. With 16 numbers, each is divided by √16 next.",
    ),
    (
        "The mask",
        Scene { key: "barked", ..DOG.on_page(Tab::Steps, "mask") },
        "That gives the scores. “barked” has the highest, 7.36, but comes later.\n\
         A model that guesses the next word must not peek, so a mask makes that −∞.",
    ),
    (
        "The softmax",
        DOG.on_page(Tab::Steps, "softmax"),
        "Softmax raises e to each score and divides by the total. Scores of 7.34 and\n\
         4.62 become weights of 0.916 and 0.060: the row that the map showed.",
    ),
    (
        "The values",
        DOG.on_page(Tab::Steps, "sum"),
        "Each word hands over its value, times its weight. With 0.916 on “dog”, the\n\
         sum is nearly the dog's value: that is how “it” learns what it stands for.",
    ),
    (
        "Positions",
        DOG.on_page(Tab::Steps, "qkv"),
        "A dot product cannot tell where a word stands. So this model turns q and k\n\
         by an angle that grows along the text (RoPE). Press z to do without it.",
    ),
    (
        "Many heads",
        DOG.on_page(Tab::Heads, "place"),
        "All that was one head. This model has three layers of four, and each head\n\
         has its own map. The arrows select one, and enter opens it.",
    ),
    (
        "Writing",
        UNFINISHED.on_page(Tab::Generate, "prompt"),
        "Press → to write “barked”. Earlier keys and values never change, so a cache\n\
         keeps them, and each new word costs one row of the map.",
    ),
    (
        "Why that word?",
        Scene { head: (1, 0), ..UNFINISHED }
            .asking(["barked", "purred"], "The dog feared the cat because it"),
        "Why “barked”, and not “purred”? Orange heads help it, and blue ones hinder.\n\
         Head 1.0 adds most to its lead, +1.35. Press → to see which word it used.",
    ),
    (
        "That is attention",
        DOG,
        "So 0.92 is a query against keys, masked, through softmax. That is attention.\n\
         Press i to try your own words, or t to go on with real models.",
    ),
];

const END: &[Entry] = &[(
    "Over to you",
    DOG,
    "The tour ends where it began, with 0.92 on “dog”. Now press i for your own\n\
     text, m for another model, and 1 to 7 for the views. ? explains every key.",
)];

const ANIMAL: Scene = Scene::new("bert", (6, 10), ["it", "animal"], TIRED);

const PRONOUNS: &[Entry] = &[
    (
        "…it was too tired",
        ANIMAL,
        "In this head “it” gives “animal” 0.225, six times what “street” gets.\n\
         The clue, “tired”, comes later: it takes a model that reads both ways.",
    ),
    (
        "…it was too wide",
        Scene { key: "street", text: WIDE, ..ANIMAL },
        "Change the last word, and the same head turns to “street” (0.270).\n\
         Nobody taught it that: BERT was only trained to fill in blanks.",
    ),
    (
        "Tired against wide",
        ANIMAL.against(WIDE),
        "Both sentences, aligned by word. “it” gives “animal” 0.225 in the first,\n\
         and 0.054 in the second. Of BERT's 144 heads, this one changes most.",
    ),
    (
        "One head always fits",
        Scene { head: (3, 10), ..ANIMAL.on_page(Tab::Heads, "weight") },
        "Every head, ranked by the weight from “it” to “animal”. The first has 0.827.\n\
         But among so many, some head fits any one sentence by chance.",
    ),
    (
        "Testing every head",
        Scene { head: (6, 0), ..ANIMAL.in_view(Tab::Probe) },
        "So test them all, on many sentences. One half picks a head, and the other\n\
         half scores it. Its failures are listed, and enter opens one.",
    ),
];

const MISTAKES: &[Entry] = &[
    (
        "Who must work overtime?",
        Scene::new(
            "bert",
            (8, 10),
            ["he", "employee"],
            "The boss told the employee that he must work overtime",
        ),
        "Grammar allows either man. This head gives “employee” 0.70, yet head 3.10\n\
         prefers “boss”. Heads disagree, and no single one is the model's answer.",
    ),
    (
        "What was too heavy?",
        Scene::new(
            "bert",
            (8, 10),
            ["it", "box"],
            "The robot could not lift the box because it was too heavy",
        ),
        "“it” gives “box” 0.68, as a reader would. But head 3.10 picks “robot”, and\n\
         a head can be right by luck: press i and try “weak” for “heavy”.",
    ),
    (
        "Which bank?",
        Scene::new("bert", (0, 2), ["bank", "river"], "the guide waited beside the river bank")
            .against("the guide waited outside the bank"),
        "Both banks start from the same vector. In the first layer this head gives\n\
         “river” 0.96, and by such mixing the two words drift apart.",
    ),
    (
        "A negation",
        Scene::new("bert", (9, 5), ["[MASK]", "not"], "The food was not good, so I felt [MASK].")
            .against("The food was good, so I felt [MASK]."),
        "The blank gives “not” 0.27, and “hungry” and “sick” rise among the guesses.\n\
         Yet “better” leads in both: to look at a word is not to obey it.",
    ),
    (
        "A corrected date",
        Scene::new(
            "bert",
            (11, 10),
            ["[MASK]", "Friday"],
            "The meeting is on Monday. Sorry, I meant Friday. See you on [MASK].",
        )
        .against("The meeting is on Monday. See you on [MASK]."),
        "This head finds the correction: the blank gives “Friday” 0.675.\n\
         BERT still guesses “monday” first. The look is right, the answer wrong.",
    ),
    (
        "A fact and a distractor",
        Scene::new(
            "bert",
            (10, 1),
            ["[MASK]", "bag"],
            "The key is in the box. The pen is in the bag. Take the key from the [MASK].",
        )
        .against("The key is in the box. The sun is out. Take the key from the [MASK]."),
        "A later, similar sentence draws the blank to “bag” (0.52), away from “box”.\n\
         The guess follows: “box” leads without the distractor, and “bag” with it.",
    ),
];

const NAME: Scene = Scene::new(
    "gpt2",
    (5, 5),
    ["Vas", "quez"],
    "Mrs Okonkwo met Dr Vasquez. Then Mrs Okonkwo thanked Dr Vas",
);

const GPT2: &[Entry] = &[
    (
        "Copying a rare name",
        NAME,
        "An induction head: the second “Vas” looks at what followed the first\n\
         (0.96), and GPT-2 finishes the name. Press w to merge pieces into words.",
    ),
    (
        "Induction heads",
        NAME.on_page(Tab::Heads, "induction"),
        "On random tokens given twice, these heads look at what came next last time.\n\
         Each has the same short stripe in this text. Press r for other kinds.",
    ),
    (
        "Finishing the name",
        NAME.on_page(Tab::Generate, "prompt"),
        "GPT-2 expects “quez”. Press → to write it, or space to let it run on,\n\
         and watch this head's newest row as the text goes on.",
    ),
    (
        "Why Mary?",
        Scene::new(
            "gpt2",
            (10, 7),
            ["to", "Mary"],
            "<|endoftext|>When Mary and John went to the store, John gave a drink to",
        )
        .asking(
            [" Mary", " John"],
            "<|endoftext|>When Mary and John went to the store, Mary gave a drink to",
        ),
        "Heads 9.9 and 9.6 push “Mary” over “John”. The largest, 10.7, pushes against\n\
         her, by -2.25. All three look at “Mary”: a map cannot show the sign.",
    ),
    (
        "Switching heads off",
        Scene::new(
            "gpt2",
            (8, 6),
            ["to", "John"],
            "<|endoftext|>After John and Mary went to the store, John gave a bottle of milk to",
        ),
        "GPT-2 expects “Mary”, and this head watches the repeated “John” (0.93).\n\
         Does that matter? Switch it off with x, and then heads 8.10 and 7.9 too.",
    ),
];

const T5: &[Entry] = &[(
    "Cross-attention",
    Scene {
        kind: Some(Kind::Cross),
        ..Scene::new(
            "t5",
            (3, 0),
            ["chat", "black"],
            "translate English to French: The black cat is small.",
        )
    },
    "Cross-attention: French tokens look at the English word to translate next.\n\
     “Le” skips ahead to “cat”, then “chat” goes back for “black” (0.92).",
)];
