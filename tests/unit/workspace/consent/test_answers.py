import pytest

from steward.workspace.consent.answers import classify_answer
from steward.workspace.vocabulary import load_vocabulary

ANSWERS = {
    "granted": [
        "Yes.",
        "Answered by Ona: yes, but change her name.",
        "Ona replied that it may stay.",
        "No objection.",
        "Yes, per her email.",
        "Yes, and send a copy to her son.",
        "Granted by her daughter, who holds the rights.",
        "She does not object. Go ahead.",
        "Réponse : oui, d'accord.",
    ],
    "denied": [
        "Answered by Ona: No. I refuse permission.",
        'Ona replied, "No."',
        "The council declined.",
        "Thank you for asking, but no.",
        "She has not agreed and never will.",
        "I do not give permission.",
        "Permission was not granted.",
        "We would rather you didn't.",
        "She said yes in May but withdrew her consent.",
        "Respuesta: no, de ninguna manera.",
        "Antwort: Nein.",
    ],
    "deferred": [
        "Maybe, after the winter.",
        "I have to ask my aunt.",
        "Yes if the elders agree.",
        "Not yet.",
        "OK (per her neighbour; Ona herself was out)",
        "Fine, according to a friend.",
        "Her son thinks it is fine.",
        "Her niece says she agreed.",
        "Apparently she said yes.",
        "Answered by the agent: yes.",
    ],
    "unclassified": [
        "Answered 3 May.",
        "What a question!",
        "She confirmed that it is sacred.",
        "There is no word for it.",
    ],
}


@pytest.mark.parametrize(("text", "expected"), [(text, name) for name, texts in ANSWERS.items() for text in texts])
def test_answer_is_classified(text, expected):
    assert classify_answer(text, load_vocabulary()) == expected


@pytest.mark.parametrize(("text", "expected"), [("Yes, it is.", "denied"), ("No, it is a rhyme.", "granted")])
def test_question_about_an_objection_inverts_yes_and_no(text, expected):
    assert classify_answer(text, load_vocabulary(), "Is the song sacred?") == expected
