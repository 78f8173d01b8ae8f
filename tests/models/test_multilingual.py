"""The multilingual profile, with its real model. The notes and questions are model-written."""

import json
from importlib.util import find_spec

import pytest

from spindle import Memory, Settings

pytestmark = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="needs the extra sentence-transformers"
)

# Each note, and a question for it in the other language. They share no name or number.
VIETNAMESE = {
    "Tôi bị dị ứng với đậu phộng và hải sản.": "Which foods am I allergic to?",
    "Chìa khóa dự phòng để dưới chậu cây trước cửa.": "Where is the spare key?",
    "Tiền thuê nhà phải trả vào ngày mùng năm hằng tháng.": "When is the rent due?",
    "Con gái tôi học đàn vào chiều thứ bảy.": "When is my daughter's music lesson?",
    "Máy chủ được sao lưu mỗi đêm lúc hai giờ sáng.": "How often is the server backed up?",
    "Hộ chiếu của tôi hết hạn vào tháng chín năm sau.": "When does my passport expire?",
    "Bác sĩ dặn uống thuốc huyết áp sau bữa sáng.": "When should I take my medicine?",
    "Con mèo nhà tôi chỉ chịu ăn cá hấp.": "What does the cat eat?",
    "Công ty quyết định dời văn phòng ra gần sân bay.": "Where is the office moving to?",
    "Mẹ tôi thích hoa lan màu tím nhất.": "What flowers does my mother like?",
}
ENGLISH = {
    "The car needs new brakes before winter.": "Xe ô tô cần sửa gì?",
    "My brother works as a nurse in a children's hospital.": "Anh trai tôi làm nghề gì?",
    "The wifi password is written on the back of the fridge.": "Mật khẩu mạng ghi ở đâu?",
    "I drink black coffee with no sugar.": "Tôi uống cà phê như thế nào?",
    "The library books must be returned by Friday.": "Khi nào phải trả sách thư viện?",
    "Our wedding was held on a beach.": "Đám cưới được tổ chức ở đâu?",
    "The swimming pool is closed on Mondays.": "Hồ bơi đóng cửa ngày nào?",
    "The customer complained that the delivery was late.": "Khách hàng phàn nàn về điều gì?",
    "The roof leaks whenever it rains heavily.": "Mái nhà có bị dột không?",
    "I take the train to work.": "Tôi đi làm bằng phương tiện gì?",
}
FOREIGN = [
    "How do black holes form?",
    "Who won the football world cup?",
    "What caused the fall of the Roman Empire?",
    "Explain quantum entanglement.",
    "What is the tallest mountain in Africa?",
    "Núi lửa phun trào vì sao?",
    "Ai phát minh ra bóng đèn điện?",
    "Khủng long tuyệt chủng vì lý do gì?",
    "Luật chơi cờ vua ra sao?",
    "Lạm phát ảnh hưởng thế nào đến tỷ giá?",
]
NOTES = VIETNAMESE | ENGLISH


@pytest.fixture(scope="module")
def notes(tmp_path_factory, isolated_home):
    store = tmp_path_factory.mktemp("multilingual")
    with Memory(store, settings=Settings(config="multilingual")) as memory:
        for note in NOTES:
            memory.remember(note)
    return store


@pytest.fixture
def ask(spindle, notes):
    def texts(question):
        where = ["--store", notes, "--config", "multilingual"]
        done = spindle("recall", question, "--json", "--no-reinforce", *where)
        assert "error" not in done.stderr and "warning" not in done.stderr
        return [hit["text"] for hit in json.loads(done.stdout)]

    return texts


@pytest.mark.parametrize(("pairs", "firsts"), [(VIETNAMESE, 8), (ENGLISH, 10)], ids=["vi", "en"])
def test_a_question_finds_its_note_in_the_other_language(ask, pairs, firsts):
    """A note in the question's own language can come first, by sharing a word such as "take"."""
    found = {note: ask(question) for note, question in pairs.items()}
    assert [note for note, texts in found.items() if note not in texts[:2]] == []
    assert sum(texts[0] == note for note, texts in found.items()) >= firsts


@pytest.mark.parametrize("question", FOREIGN, ids=range(len(FOREIGN)))
def test_a_foreign_subject_gets_an_empty_answer(ask, question):
    assert ask(question) == []
