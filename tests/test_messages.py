import os


def test_a_pipe_that_lacks_a_letter_gets_its_escape(process):
    program = r"from easyfirst.messages import say; say('label \u732b')"
    running = process("-c", program, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert running.communicate()[0].strip() == r"label \u732b"
