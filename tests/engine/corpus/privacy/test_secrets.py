import pytest

from engine.corpus.privacy.masking import Masker


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("ring me on 020 7946 0123 tonight", "ring me on [phone] tonight"),
        ("it's +1 (202) 555-0143.", "it's [phone]."),
        ("(202) 555-0143 or 202.555.0187", "[phone] or [phone]"),
        ("try 555-0143", "try [phone]"),
        ("+44 (0)20 7946 0123", "[phone]"),
        ("appelle le 06.39.98.12.34", "appelle le [phone]"),
        ("Tel. 030/23125123", "Tel. [phone]"),
        ("+1 202‑555‑0143", "[phone]"),
        ("@12025550143 are you in?", "@[phone] are you in?"),
        ("电话13800138000谢谢", "电话[phone]谢谢"),
        ("٠٧٧٠٠٩٠٠٧٨٩", "[phone]"),
        ("020 7946 0123 10:30 works", "[phone] 10:30 works"),
        ("020 7946 0123 12/03/2024", "[phone] 12/03/2024"),
        ("on 12/03/2024 020 7946 0123", "on 12/03/2024 [phone]"),
        ("<ines.o'hara+club@mail.example.com>, ok?", "<[email]>, ok?"),
        ("my account is ines77@example.com", "my account is [email]"),
        ("gate code is 7351", "gate code is [code]"),
        ("the code for the side door is 1984.", "the code for the side door is [code]."),
        ("I changed the alarm code to 7351#", "I changed the alarm code to [code]"),
        ("<b>pin is 9912</b>", "<b>pin is [code]</b>"),
        ("the codes are 7351/9912", "the codes are [code]"),
        ("PIN: 0042", "PIN: [code]"),
        ("the code is 7 3 5 1", "the code is [code]"),
        ("cvv 123", "cvv [code]"),
        ("booking code is X7K2PQ", "booking code is [code]"),
        ("code for flat 2 is 7351", "code for flat 2 is [code]"),
        ("7351 is the door code", "[code] is the door code"),
        ("use 481516 to log in", "use [code] to log in"),
        ("7351", "[code]"),
        ("der Code ist 7351", "der Code ist [code]"),
        ("密码是7351", "密码是[code]"),
        ("wifi password is bluekettle", "wifi password is [code]"),
        ("Password: Tr0ub4dor&3, all one word", "Password: [code], all one word"),
        ("the password for the router is marmalade.", "the password for the router is [code]."),
        ("token 9f86d081884c7d659a2feaa0c55ad015", "token [code]"),
        ("pay GB82 WEST 1234 5698 7654 32 please", "pay [account] please"),
        ("de89370400440532013000", "[account]"),
        ("4111 1111 1111 1111", "[account]"),
        ("sort code 12-34-56, account 31926819", "sort code [account], account [account]"),
        ("sort code 20-11-33", "sort code [account]"),
        ("card ending 4242", "card ending [account]"),
    ],
)
def test_a_secret_is_masked(message, expected):
    assert Masker().mask_text(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "see you on 12/03/2024 at 10:30",
        "2024-03-12 18:45:10",
        "from 1914-1918, and 2019 2020 2021",
        "it cost £1250000, or 1,250,499 or 2 500 000",
        "pi is 3.14159265",
        "between 1000-1500 people",
        "I learnt to code in 2019",
        "I wrote code for 300 hours",
        "the card was $1250",
        "my password is wrong again",
        "the wifi is 5ghz",
        "1 2 3 4 5 6 7 8 go",
        "2024",
        "meet @ines at 5pm, room 214",
    ],
)
def test_ordinary_text_is_unchanged(message):
    assert Masker().mask_text(message) == message
