"""`operator facts`, on small checkouts that were written for these tests."""

import random
import subprocess
import sys

import pytest

from matrix.model.kernels import FAMILIES, Answer, Kind
from matrix.storage.kernels import SHIPPED, read_kernel_facts, write_kernel_facts
from tests.commands import matrix, snapshot

A2, A3, A5, P310 = FAMILIES
TERMS = {
    A2: "<term>Atlas A2 训练系列产品</term>",
    A3: "<term>Atlas A3 训练系列产品</term>",
    A5: "<term>Ascend 950PR</term>",
    P310: "<term>Atlas 推理系列产品</term>",
}
ALL_SUPPORTED = "".join(f"- {term}：支持\n" for term in TERMS.values())
SIGNATURE = "const aclTensor* x, const aclTensorList* more, double rate, aclTensor* out, uint64_t* n, aclOpExecutor** e"
FLOATS = {"fp16", "fp32", "bf16"}
HEADER = ("参数名", "输入/输出", "描述", "数据类型", "维度(shape)")
HELPERS = """
#define LIMIT 4
#ifdef __cplusplus
extern "C" {
#endif
static const std::initializer_list<op::DataType> SMALL = {op::DataType::DT_FLOAT16};
static const std::initializer_list<op::DataType> LARGE = {op::DataType::DT_FLOAT16, op::DataType::DT_FLOAT};
static const std::map<SocVersion, std::initializer_list<DataType>> BY_SOC = {{SocVersion::ASCEND910B, SMALL}};
static bool Fits(const aclTensor* t) { OP_CHECK_DTYPE_NOT_SUPPORT(t, SMALL, return false); return true; }
static void Widen(std::initializer_list<DataType>& list) { list = LARGE; }
struct Pair { const aclTensor* first; const aclTensor* last; };
static bool LastFits(Pair& pair) { return Fits(pair.last); }
static bool Forever(const aclTensor* t) { return Forever(t); }
#ifdef __cplusplus
}
#endif
"""
FAIL = "return ACLNN_ERR_PARAM_INVALID"


def page(name, below="", dtypes="FLOAT、FLOAT16、BFLOAT16", ranks="1-4", support=ALL_SUPPORTED, parameters=None):
    rows = [HEADER, ("x", "输入", "-", dtypes, ranks), ("more", "输入", "-", "INT64", "1")]
    rows.append(("out", "输出", "-", "与x保持一致", "不超过2维"))
    table = "\n".join("  <tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    parameters = parameters or f"- **参数说明：**\n\n  <table>\n{table}\n  </table>\n"
    return (
        f"# aclnn{name}\n\n## 产品支持情况\n\n{support}\n## 函数原型\n\n"
        f"```Cpp\naclnnStatus aclnn{name}GetWorkspaceSize({SIGNATURE})\n```\n\n"
        f"## aclnn{name}GetWorkspaceSize\n\n{parameters}\n{below}\n\n- **返回值：**\n"
    )


def code(name, body):
    head = f'#include "common/helpers.h"\naclnnStatus aclnn{name}GetWorkspaceSize({SIGNATURE})'
    return f"{head} {{\n{body}\nreturn ACLNN_SUCCESS;\n}}\n"


def checkout(folder, pages, bodies=None):
    root = folder / "ops-toy"
    root.mkdir(exist_ok=True)
    (root / "LICENSE").write_text("Toy Licence 1.0\n\nTerms.\n")
    (root / "helpers.h").write_text(HELPERS)
    for name, text in pages.items():
        (root / f"aclnn{name}.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    for name, body in (bodies or {}).items():
        (root / f"aclnn_{name.lower()}.cpp").write_bytes(code(name, body).encode())
    return root


def run(folder, *options, status=0):
    return matrix("operator", "facts", "ops-toy", "--commit=ops-toy=abc1234", *options, cwd=folder, status=status)


def calls_of(folder, pages, bodies=None):
    checkout(folder, pages, bodies)
    run(folder)
    return read_kernel_facts(folder / "data/kernels/aclnn.json").calls


def as_set(values):
    return None if values is None else set(values)


def supports(tensor, listed):
    return f"OP_CHECK_DTYPE_NOT_SUPPORT({tensor}, {listed}, {FAIL});"


# Each case has the C++, and the dtypes that it lets `x` have on A2. None means that no complete list can be read.
HALF, BOTH = {"fp16"}, {"fp16", "fp32"}
CODE_CASES = {
    "Macro": (supports("x", "LARGE"), BOTH),
    "Helper": ("CHECK_RET(Fits(x), ACLNN_ERR_PARAM_INVALID);", HALF),
    "IgnoredResult": ("Fits(x);", None),
    "Comment": (f"// first, return early\n/* {supports('x', 'SMALL')} */ {supports('x', 'LARGE')}", BOTH),
    "UnknownCondition": (f"if (rate > 0.5) {{ {supports('x', 'SMALL')} }}", None),
    "EitherList": (supports("x", "rate > 0.5 ? SMALL : LARGE"), BOTH),
    "UnknownList": (supports("x", "FROM_A_MISSING_HEADER"), None),
    "KnownAndUnknownList": (supports("x", "LARGE") + supports("x", "FROM_A_MISSING_HEADER"), None),
    "Optional": (f"if (x != nullptr) {{ {supports('x', 'SMALL')} }}", HALF),
    "Empty": (f"if (x->IsEmpty()) return ACLNN_SUCCESS; {supports('x', 'SMALL')}", HALF),
    "EarlySuccess": (f"if (Shortcut()) return ACLNN_SUCCESS; {supports('x', 'SMALL')}", None),
    "UnknownStatus": (f"auto s = Elsewhere(); CHECK_RET(s == ACLNN_SUCCESS, s); {supports('x', 'SMALL')}", HALF),
    "SameAsLater": (f"OP_CHECK_DTYPE_NOT_SAME(x, out, {FAIL}); {supports('out', 'SMALL')}", HALF),
    "Contiguous": (f"auto c = l0op::Contiguous(x, e); {supports('c', 'SMALL')}", HALF),
    "Cast": (f"x = l0op::Cast(x, DT_FLOAT16, e); {supports('x', 'SMALL')}", None),
    "Retyped": (f"const_cast<aclTensor*>(x)->SetDataType(DT_FLOAT16); {supports('x', 'SMALL')}", None),
    "Appended": (f"std::vector<DataType> l = SMALL; l.push_back(DT_FLOAT); {supports('x', 'l')}", BOTH),
    "Reference": (f"auto l = SMALL; Widen(l); {supports('x', 'l')}", BOTH),
    "UnreadReference": (f"auto l = SMALL; Elsewhere(l); {supports('x', 'l')}", None),
    "Hidden": (f"auto l = LARGE; {{ auto l = SMALL; }} {supports('x', 'l')}", None),
    "Map": (f"auto it = BY_SOC.find(p.GetSocVersion()); {supports('x', 'it->second')}", HALF),
    "Switch": (f"switch (x->GetDataType()) {{ case DT_FLOAT: case DT_FLOAT16: break; default: {FAIL}; }}", BOTH),
    "Loop": (f"for (auto t : {{x, out}}) {{ {supports('t', 'SMALL')} }}", HALF),
    "LaterIteration": (f"for (int i = 0; i < N(); i++) if (i == 3) return 0; {supports('x', 'SMALL')}", None),
    "Lambda": ("auto ok = [](auto t) { return Fits(t); }; CHECK_RET(ok(x), ACLNN_ERR_INNER);", HALF),
    "Struct": ("Pair p = {out, x}; CHECK_RET(LastFits(p), ACLNN_ERR_INNER);", HALF),
    "Field": ("Pair p; p.last = x; CHECK_RET(LastFits(p), ACLNN_ERR_INNER);", HALF),
    "ReplacedField": ("Pair p{out, x}; p.last = Elsewhere(); CHECK_RET(LastFits(p), ACLNN_ERR_INNER);", None),
    "NamedOperator": (f"auto first = more->operator[](0); {supports('x', 'SMALL')}", HALF),
    "Recursion": (f"Forever(x); {supports('x', 'SMALL')}", HALF),
    "SyntaxError": (f"if ( ] ) ; {supports('x', 'SMALL')}", None),
    "Nested": (f"int i = {'(' * 3000}1{')' * 3000};", None),
    "CommonHelper": (supports("x", "GetDtypeSupportListV2(LARGE, SMALL)"), BOTH),
}
# Each case has the page's options, and the dtypes that it lets `x` have on A2 and on A3.
ON_A2 = f"  - {TERMS[A2]}："
PAGE_CASES = {
    "Plain": ({}, FLOATS, FLOATS),
    "Removed": ({"below": f"{ON_A2}不支持BFLOAT16数据类型。"}, BOTH, FLOATS),
    "OtherParameter": ({"below": f"{ON_A2}参数`more`的数据类型不支持FLOAT。"}, FLOATS, FLOATS),
    "Only": ({"below": f"{ON_A2}数据类型仅支持FLOAT16。"}, HALF, FLOATS),
    "Extra": ({"below": f"{ON_A2}x额外支持BFLOAT16，out额外支持BFLOAT16。"}, FLOATS, BOTH),
    "Reserved": ({"below": f"{ON_A2}BFLOAT16仅支持该产品。"}, FLOATS, BOTH),
    "Nested": ({"below": f"{ON_A2}\n    - x：数据类型支持FLOAT16。"}, HALF, FLOATS),
    "Conditional": ({"below": f"{ON_A2}当rate为0时，不支持FLOAT。"}, None, FLOATS),
    "OnlyInCondition": ({"below": f"{ON_A2}当x为FLOAT16时，more的数据类型支持INT32。"}, FLOATS, FLOATS),
    "FewerInOneCase": ({"below": f"{ON_A2}当rate为0时，x仅支持FLOAT。"}, FLOATS, FLOATS),
    "MoreInOneCase": ({"below": f"{ON_A2}当rate为0时，x支持DOUBLE。"}, None, FLOATS),
    "OnlyThen": ({"below": f"{ON_A2}只有在rate=0时，x才支持BFLOAT16。", "dtypes": "FLOAT、FLOAT16"}, FLOATS, BOTH),
    "UnderCondition": ({"below": f"  - rate为0的场景：\n  {ON_A2}不支持FLOAT。"}, None, FLOATS),
    "NotUnderstood": ({"below": f"{ON_A2}x以FLOAT16为限。"}, None, FLOATS),
    "Setting": ({"below": f"{ON_A2}rate=1，当输入为FLOAT时会转换。"}, FLOATS, FLOATS),
    "Remark": ({"dtypes": "FLOAT、FLOAT16（须为非连续以外的Tensor）"}, BOTH, BOTH),
    "Combinations": (
        {"below": f"{ON_A2}\n\n|x|out|\n|-|-|\n|FLOAT/BFLOAT16|FLOAT|\n|FLOAT16|FLOAT|\n"},
        FLOATS,
        FLOATS,
    ),
    "FewCombinations": ({"below": f"{ON_A2}\n\n|x|out|\n|-|-|\n|FLOAT16|FLOAT|\n"}, None, FLOATS),
    "Pair": ({"below": f"{ON_A2}不支持两个输入分别为FLOAT和FLOAT16。"}, FLOATS, FLOATS),
    "Option": ({"below": f"{ON_A2}为2（HALF）时，当x是BFLOAT16不支持该选项。"}, FLOATS, FLOATS),
    "OptionFirst": ({"below": f"{ON_A2}\n    - mode=4，当x为FLOAT16时不支持广播；当x为FLOAT时较慢。"}, FLOATS, FLOATS),
    "Precision": ({"below": f"{ON_A2}当x为FLOAT16时，中间结果使用FLOAT。"}, FLOATS, FLOATS),
    "Columns": ({"below": f"|约束|{TERMS[A2]}|{TERMS[A3]}|\n|-|-|-|\n|x|x不支持BFLOAT16。|无|\n"}, BOTH, FLOATS),
    "PerhapsExtra": ({"below": f"{ON_A2}x支持DOUBLE。"}, None, FLOATS),
    "Misspelt": ({"dtypes": "FLOAT、FLOAT61"}, None, None),
    "Circular": ({"dtypes": "与out一致"}, None, None),
    "Bullets": ({"parameters": "  - x(aclTensor*，计算输入)：数据类型支持FLOAT16，不超过8维。"}, HALF, HALF),
    "Pipes": ({"parameters": f"|{'|'.join(HEADER)}|\n|-|-|-|-|-|\n|x|输入|-|FLOAT16|1|\n"}, HALF, HALF),
    "Subheading": ({"parameters": "### 参数说明\n\n- x(aclTensor*，计算输入)：数据类型支持FLOAT16。"}, HALF, HALF),
    "OneProductOfFamily": ({"support": f"|{TERMS[A2]}|√|\n|<term>Atlas 800I A2 推理产品</term>|×|\n"}, FLOATS, None),
}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    pages = {f"Page{name}": page(f"Page{name}", **options) for name, (options, *_) in PAGE_CASES.items()}
    pages["Windows"] = b"\xef\xbb\xbf" + page("Windows", f"{ON_A2}不支持BFLOAT16。").replace("\n", "\r\n").encode()
    pages["Heading"] = page("Heading").replace("## aclnnHeadingGetWorkspaceSize", "## aclnnHeading")
    pages["Fence"] = page("Fence").replace(")\n```", ")") + "```\nexample\n```\n"
    pages["Ending"] = page("Ending").replace("aclTensor* x,", "aclTensor* xOptional,")
    pages["Mixed"] = page("Mixed", support=ALL_SUPPORTED.replace("950PR</term>：", "950PR</term>：不"))
    bodies = {name: body for name, (body, _) in CODE_CASES.items()}
    promoted = "auto type = op::PromoteType(x->GetDataType(), out->GetDataType());"
    bodies["Promoted"] = f"{promoted} if (!CheckType(type, SMALL)) {FAIL};"
    for name, check in {"Widening": "", "CheckedElsewhere": "CHECK_RET(CheckInput(x), 1);"}.items():
        pages[name], bodies[name] = page(name), f"{check} auto wide = l0op::Cast(x, DT_FLOAT, e);"
    bodies["UnknownBound"] = f"OP_CHECK_MAX_DIM(x, 2, {FAIL}); OP_CHECK_MIN_DIM(x, FROM_A_MISSING_HEADER, {FAIL});"
    bodies["Mixed"] = f"""
        auto soc = GetCurrentPlatformInfo().GetSocVersion();
        if (soc < SocVersion::ASCEND910B || soc > SocVersion::ASCEND910E) {FAIL};
        {supports("x", "soc == SocVersion::ASCEND910_93 ? SMALL : LARGE")}
        OP_CHECK_MAX_DIM(x, LIMIT, {FAIL});
        for (size_t i = 0; i < more->Size(); i++) OP_CHECK_WRONG_DIMENSION((*more)[i], 2, {FAIL});
        if (out->GetDataType() == DT_FLOAT16) {FAIL};"""
    return calls_of(tmp_path_factory.mktemp("kernels"), pages, bodies)


@pytest.mark.parametrize("name", CODE_CASES)
def test_dtypes_are_read_from_the_code(calls, name):
    assert as_set(calls[f"aclnn{name}"].parameters[0].on(A2).dtypes.in_code) == CODE_CASES[name][1]
    assert not calls[f"aclnn{name}"].rejected or name == "Map"


@pytest.mark.parametrize("name", PAGE_CASES)
def test_dtypes_are_read_from_the_page(calls, name):
    x = calls[f"aclnnPage{name}"].parameters[0]
    assert (as_set(x.on(A2).dtypes.on_page), as_set(x.on(A3).dtypes.on_page)) == PAGE_CASES[name][1:]


def test_a_page_may_have_a_bom_crlf_and_loose_names(calls):
    for name, expected in [("Windows", BOTH), ("Heading", FLOATS), ("Ending", FLOATS), ("Fence", FLOATS)]:
        assert as_set(calls[f"aclnn{name}"].parameters[0].on(A2).dtypes.on_page) == expected


def test_a_check_on_the_promoted_dtype_decides_when_both_dtypes_are_equal(calls):
    def answer(x, out):
        call = calls["aclnnPromoted"].given(A2, {"x": x, "out": out})
        return call.answer(A2, call.parameters[0], x)

    assert (answer("fp16", "fp16"), answer("int8", "int8")) == (Answer.ACCEPTED, Answer.REFUSED_BY_CODE)
    assert answer("int8", "fp16") is Answer.UNKNOWN


@pytest.mark.parametrize(("name", "answer"), [("Widening", "UNKNOWN"), ("CheckedElsewhere", "REFUSED_BY_PAGE")])
def test_a_page_cannot_refuse_what_the_code_casts_unchecked(calls, name, answer):
    call = calls[f"aclnn{name}"]
    assert call.answer(A2, call.parameters[0], "int8").name == answer


def test_a_bound_that_cannot_be_read_accepts_no_rank(calls):
    ranks = calls["aclnnUnknownBound"].parameters[0].on(A2).ranks
    assert (ranks.answer("0"), ranks.answer("3")) == (Answer.UNKNOWN, Answer.REFUSED_BY_CODE)


def test_a_list_that_names_no_parameter_leaves_indices_alone(calls):
    _, more, _, out = calls["aclnnPageOnly"].parameters
    assert (more.on(A2).dtypes.on_page, out.on(A2).dtypes.on_page) == (["int64"], ["fp16"])


def test_an_answer_names_its_source_and_never_guesses(calls):
    call = calls["aclnnMixed"]
    x, more, rate, out = call.parameters
    assert [one.kind for one in call.parameters] == [Kind.TENSOR, Kind.TENSOR_LIST, Kind.DOUBLE, Kind.TENSOR]
    assert [one.output for one in call.parameters] == [False, False, False, True]
    for question, answer in [
        ((A2, x, "fp32", 0), Answer.ACCEPTED),
        ((A3, x, "fp32", 1), Answer.REFUSED_BY_CODE),
        ((A2, x, "fp32", 12), Answer.REFUSED_BY_CODE),
        ((A2, more, "int64", 2), Answer.ACCEPTED),
        ((A2, more, "int64", 1), Answer.REFUSED_BY_CODE),
        ((A2, out, "fp16", 1), Answer.REFUSED_BY_CODE),
        ((A2, out, "int8", 1), Answer.REFUSED_BY_PAGE),
        ((A2, out, "fp32", 3), Answer.REFUSED_BY_PAGE),
        ((P310, x, "fp16", 1), Answer.REFUSED_BY_CODE),
        ((A5, x, "fp16", 1), Answer.ACCEPTED),  # The page omits this chip, but the C++ has a list for it.
        ((A2, x, "posit8", 1), Answer.UNKNOWN),
        ((A2, rate, "fp64"), Answer.UNKNOWN),
        (("ascend910", x, "fp16", 1), Answer.UNKNOWN),
    ]:
        assert call.answer(*question) is answer, question


def random_condition(draw, depth):
    """Returns a condition as C++ and as Python. `coin` is something that the reader cannot know."""
    if depth and draw.random() < 0.7:
        (left, python_left), (right, python_right) = (random_condition(draw, depth - 1) for _ in range(2))
        sign, word = draw.choice([("&&", "and"), ("||", "or"), ("&& !", "and not")])
        return f"({left} {sign} {right})", f"({python_left} {word} {python_right})"
    bound, sign = draw.randrange(11), draw.choice(["<", ">=", "==", "!="])
    return draw.choice(
        [
            (f"(x->GetViewShape().GetDimNum() {sign} {bound})", f"(rank {sign} {bound})"),
            ("CheckType(x->GetDataType(), LARGE)", "(dtype in ('fp16', 'fp32'))"),
            ("(DT_INT8 == x->GetDataType())", "(dtype == 'int8')"),
            ("Fits(x)", "(dtype == 'fp16')"),
            ("(p.GetCurNpuArch() == NpuArch::DAV_2201)", f"(family in {(A2, A3)})"),
            ("Elsewhere()", "coin"),
        ]
    )


def test_the_code_refuses_only_what_always_fails_and_is_exact_where_all_is_understood(tmp_path):
    draw = random.Random(0)
    conditions = {f"Drawn{number}": random_condition(draw, 3) for number in range(60)}
    bodies = {name: f"if ({cpp}) {{ {FAIL}; }}" for name, (cpp, _) in conditions.items()}
    calls = calls_of(tmp_path, {"Any": page("Any")}, bodies)
    for name, (_, python) in conditions.items():
        call, fails = calls[f"aclnn{name}"], eval(f"lambda family, dtype, rank, coin: {python}")
        for family in FAMILIES:
            cases = [(dtype, rank) for dtype in ("fp16", "fp32", "int8", "bool") for rank in range(13)]
            passing = [case for case in cases if not all(fails(family, *case, coin) for coin in (False, True))]
            assert not any(call.answer(family, call.parameters[0], *case).refused for case in passing), python
            for dtype in {dtype for dtype, _ in cases} - {dtype for dtype, _ in passing}:
                if "coin" not in python and "rank" not in python:
                    assert call.answer(family, call.parameters[0], dtype).refused, python


def test_the_report_names_unread_pages_and_disagreements_and_the_file_is_reproducible(tmp_path):
    pages = {"Good": page("Good"), "Stub": "# aclnnStub\n", "Legacy": "接口".encode("gbk")}
    checkout(tmp_path, pages, {"Good": supports("x", "LARGE")})
    report = run(tmp_path, "--disagreements").stdout
    assert "Read 1 of 3 pages" in report
    assert "ops-toy/aclnnStub.md: no GetWorkspaceSize prototype" in report
    assert "ops-toy/aclnnLegacy.md: not UTF-8" in report
    assert f"aclnnGood x dtypes on {', '.join(FAMILIES)}: only the page allows bf16." in report
    assert "only the page" not in run(tmp_path, "--out=again.json", status=0).stdout
    written = (tmp_path / "again.json").read_text()
    assert written == (tmp_path / "data/kernels/aclnn.json").read_text()
    assert '"ops-toy":{"commit":"abc1234","licence":"Toy Licence 1.0"}' in written
    assert str(tmp_path) not in written


def test_the_commit_comes_from_git(tmp_path):
    git = ["git", "-C", checkout(tmp_path, {"Good": page("Good")}), "-c", "user.name=a", "-c", "user.email=a@b"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    matrix("operator", "facts", "ops-toy", "--out=facts.json", cwd=tmp_path)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert read_kernel_facts(tmp_path / "facts.json").repositories["ops-toy"].commit == head


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "not a folder"),
        (["empty"], "holds no aclnn*.md page"),
        (["ops-toy"], "Add --commit ops-toy=HASH"),
        (["ops-toy", "--commit=other=abc1234"], "NAME is one of ops-toy"),
        (["ops-toy", "--commit=ops-toy=abc1234"], "no page could be read"),
        (["ops-toy", "--commit=ops-toy=abc1234", "--out=notes.txt"], "not valid JSON"),
        (["ops-toy", "--commit=ops-toy=abc1234", "--out=other.json"], "also holds ops-other"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, arguments, message):
    checkout(tmp_path, {"Stub": "# aclnnStub\n"})
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("Mine.")
    (tmp_path / "other.json").write_text('{"repositories":{"ops-other":{"commit":"","licence":""}},"calls":{}}')
    before = snapshot(tmp_path)
    assert message in matrix("operator", "facts", *arguments, cwd=tmp_path, status=2).stderr
    assert snapshot(tmp_path) == before


def test_the_shipped_facts_are_as_the_command_writes_them(tmp_path):
    write_kernel_facts(tmp_path / "copy.json", read_kernel_facts())
    assert (tmp_path / "copy.json").read_bytes() == SHIPPED.read_bytes()


def test_other_commands_do_not_load_the_parser():
    script = "import sys, matrix.cli, matrix.storage.kernels, matrix.operators.checking; print(*sys.modules)"
    assert "tree_sitter" not in subprocess.check_output([sys.executable, "-c", script], text=True)
