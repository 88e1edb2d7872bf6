from tools.pretraining.people import find_rare_names, find_speaker_names, replace_names


def test_a_rare_name_is_repeated_in_one_text_and_is_no_common_word():
    first = "We met Tavrelin in London, and Hope too, but not Ysolde. " + (
        "In hope, we told Tavrelin of London and of Hope. " * 2
    )
    second = "They left London, and then London again, and London."
    assert find_rare_names([first, second]) == [{"Tavrelin"}, set()]


def test_a_speaker_of_another_script_is_found_by_the_full_name():
    first = "Orla Vantree: Yesterday Miško McQuill wrote about Linux."
    second = "Miško McQuill: Hello from New York."
    assert find_speaker_names([first, second]) == [
        {"Orla", "Vantree", "Miško", "McQuill"},
        {"Miško", "McQuill"},
    ]


def test_only_whole_names_are_replaced():
    text = replace_names("Ann's letter to Anna, from Ann.", {"Ann": "Orla"})
    assert text == "Orla's letter to Anna, from Orla."
