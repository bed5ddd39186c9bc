from shoalwatch_agent.evaluation.species import Answer, species_report


def test_species_measures():
    answers = [Answer(true="A", said="A", sure=True, trajectory=f"a{number}") for number in range(8)]
    answers.append(Answer(true="B", said="B", sure=True, trajectory="b"))
    answers.append(Answer(true="B", said="A", sure=False, trajectory="c"))
    report = species_report(answers)
    assert report["ar"] == 0.75
    assert report["ap"] == round((8 / 9 + 1) / 2, 4)
    assert report["ac"] == 0.9
    assert report["ar_interval"] == [0.5, 1]
    assert report["right_among_sure"] == 1
    assert species_report(answers, {"A"})["ar"] == 1
