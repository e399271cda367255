workspace(name = "gnmt_tf_project")

load("//:native_rules.bzl", "native_rules")

native_rules(
    name = "rules_python",
    rules = [
        "py_binary",
        "py_library",
        "py_test",
    ],
)

# Bazel's own tools load these two.
native_rules(
    name = "rules_cc",
    rules = [
        "cc_binary",
        "cc_library",
        "cc_toolchain",
        "cc_toolchain_suite",
    ],
)

native_rules(
    name = "rules_java",
    rules = [
        "java_binary",
        "java_import",
        "java_library",
        "java_runtime",
        "java_toolchain",
    ],
)
