"""jupyter_kernel_test's suite, with a sample for each of its tests."""

import jupyter_kernel_test


class ThroughTheLink(jupyter_kernel_test.KernelTests):
    kernel_name = "tether-conformance"
    language_name = "python"
    file_extension = ".py"
    code_hello_world = "print('hello, world')"
    code_stderr = "import sys; print('trouble', file=sys.stderr)"
    completion_samples = [{"text": "zi", "matches": {"zip"}}]
    complete_code_samples = ["1", "print('done')"]
    incomplete_code_samples = ["for n in range(3):"]
    invalid_code_samples = ["import = 7q"]
    code_page_something = "zip?"
    code_generate_error = "1 / 0"
    code_execute_result = [{"code": "6 * 7", "result": "42"}]
    code_display_data = [
        {"code": "display({'text/html': '<b>bold</b>'}, raw=True)", "mime": "text/html"}
    ]
    code_history_pattern = "6 ? 7"
    # "range" fails on a local ipykernel too: IPython numbers the present session 0.
    supported_history_operations = ("tail", "search")
    code_inspect_sample = "zip"
    code_clear_output = "from IPython.display import clear_output; clear_output()"
