# Third-party packages come from the Python on PATH: activate an environment that has them.

load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "en_fr",
    srcs = glob(["saved_models/en-fr/**"]),
)

py_library(
    name = "library",
    srcs = glob(["gnmt_tf/**/*.py"]),
    data = glob([
        "gnmt_tf/corpus/*.json",
        "gnmt_tf/formats/*.binpb",
        "gnmt_tf/presets/**",
        "gnmt_tf/server/page/*",
    ]) + [":en_fr"],
    imports = ["."],
)

py_binary(
    name = "gnmt-tf",
    srcs = ["gnmt_tf/__main__.py"],
    main = "gnmt_tf/__main__.py",
    deps = [":library"],
)

TESTS = glob(["tests/**/test_*.py"])

py_library(
    name = "test_support",
    testonly = True,
    srcs = glob(
        ["tests/*.py"],
        exclude = TESTS,
    ),
    data = glob([
        "*.md",
        "benchmarks/*.py",
        "docs/*",
        "notebooks/*",
        "packaging/*.py",
        "recipes/*",
        "serving/**",
        "tests/**/*.cc",
        "tests/released/*",
    ]) + [
        "LICENSE",
        "pyproject.toml",
    ],
    visibility = ["//visibility:private"],
    deps = [":library"],
)

[
    py_test(
        name = path.split("/")[-1][:-len(".py")],
        size = "large",
        srcs = [
            "tests/bazel_main.py",
            path,
        ],
        args = [path],
        main = "tests/bazel_main.py",
        deps = [":test_support"],
    )
    for path in TESTS
]
