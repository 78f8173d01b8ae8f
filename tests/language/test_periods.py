from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from spindle.language.periods import find_period

NOW = datetime(2024, 3, 13, 1, 30, tzinfo=ZoneInfo("Asia/Ho_Chi_Minh"))  # a Wednesday


@pytest.mark.parametrize(
    ("phrases", "start", "end"),
    [
        (["yesterday", "Hôm qua", "hom qua"], "2024-03-12", "2024-03-13"),
        (["last week", "tuần trước", "a week ago"], "2024-03-04", "2024-03-11"),
        (["last month", "tháng trước", "thang vua roi"], "2024-02-01", "2024-03-01"),
        (["last year", "năm ngoái", "in 2023", "năm 2023"], "2023-01-01", "2024-01-01"),
        (["in May 2023", "tháng 5 năm 2023", "tháng 5/2023", "in May"], "2023-05-01", "2023-06-01"),
        (["3 days ago", "ba ngày trước", "cách đây 3 ngày"], "2024-03-10", "2024-03-11"),
        (["last Friday", "thứ sáu tuần trước"], "2024-03-08", "2024-03-09"),
        (["tháng 5 năm ngoái", "May last year", "last May"], "2023-05-01", "2023-06-01"),
        (["tháng 12 năm nay", "tháng mười hai năm 2024"], "2024-12-01", "2025-01-01"),
        (["the past week", "7 ngày qua"], "2024-03-06", "2024-03-14"),
        (["last weekend", "cuối tuần trước"], "2024-03-09", "2024-03-11"),
        (["the past 2 weeks", "2 tuần qua"], "2024-02-28", "2024-03-14"),
        (
            [
                "25 May, 2023",
                "May 25th 2023",
                "ngày 25 tháng 5 năm 2023",
                "2023-05-25",
                "25/5/2023",
            ],
            "2023-05-25",
            "2023-05-26",
        ),
    ],
)
def test_a_phrase_means_its_period(phrases, start, end):
    for phrase in phrases:
        period = find_period(f"what broke {phrase}?", NOW)
        assert (f"{period.start:%F}", f"{period.end:%F}") == (start, end), phrase
        assert period.start.tzinfo is NOW.tzinfo


def test_before_after_and_since_turn_a_period_into_a_bound():
    assert f"{find_period('before May 2023', NOW).end:%F}" == "2023-05-01"
    assert f"{find_period('sau tháng 5 năm 2023', NOW).start:%F}" == "2023-06-01"
    since = find_period("since 2020", NOW)
    assert f"{since.start:%F}" == "2020-01-01" and since.end > NOW


@pytest.mark.parametrize(
    "text",
    [
        *("may I go", "version 2 may fail", "the last week of term", "a limit of 2000 requests"),
        *("on 31 February", "on 03/04/2025", "1.5 years ago", "twenty two days ago"),
        *("Tuấn nay ở đâu", "miền Nam sau giải phóng", "Viet Nam truoc day", "đội nào thắng 3-0"),
        *(
            "cầu thang 2",
            "có ngay 2/3 số tiền",
            "hai mươi ngày trước",
            "30 ngày trước ngày hết hạn",
        ),
    ],
)
def test_what_is_no_period_or_is_not_understood_is_left_alone(text):
    assert find_period(text, NOW) is None
