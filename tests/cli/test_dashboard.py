"""The real W&B client, against a mock of the service on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from easyfirst.report.dashboard import CURVES, SCORES

JOBS = """
from omegaconf import OmegaConf
from easyfirst.cli.dashboard import main
from easyfirst.messages import InputError

for project, only in [("real", None), ("real", None), ("real", "cifar10"), ("typo", None)]:
    try:
        main(OmegaConf.create({"entity": "lab", "project": project, "only": only}))
    except InputError as error:
        print(error)
"""


class Service(BaseHTTPRequestHandler):
    """It has one project. A view saved without an id is a new one."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.answer(request["query"], request.get("variables") or {})).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self, query, given):
        views = self.server.views
        if "upsertView" in query:
            if given["projectName"] != "real":
                return {"errors": [{"message": "project not found"}], "data": None}
            view = given | {"id": given.get("id") or f"view{len(views)}"}
            views[view["id"]] = view
            return {"data": {"upsertView": {"view": view, "inserted": "id" not in given}}}
        if "allViews" in query:
            edges = [{"node": view} for view in views.values() if view["name"] == given["viewName"]]
            return {"data": {"project": {"allViews": {"edges": edges}} if given["name"] == "real" else None}}
        return {"data": {"viewer": {"id": "1", "entity": "lab", "username": "ann", "teams": {"edges": []}}}}

    def log_message(self, *_):
        pass


def test_a_second_call_updates_the_view_and_a_wrong_project_is_named(process, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.views = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {"WANDB_BASE_URL": url, "WANDB_API_KEY": "0" * 40, "WANDB_MODE": "online"}
        settings |= dict.fromkeys(["HOME", "WANDB_DIR", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR"], str(tmp_path))
        settings |= dict.fromkeys(["HTTPS_PROXY", "https_proxy"], url)  # So that nothing can leave the machine
        output = process("-c", JOBS, env=os.environ | settings).communicate(timeout=120)[0]
        server.shutdown()
    assert output.count("The dashboard is at") == 3 and "project not found" in output, output
    assert "Check `wandb login`" in output and "Traceback" not in output, output
    whole, filtered = (view["spec"] for view in server.views.values())
    assert all(name in whole for name in (*CURVES, *SCORES, "hardest"))
    assert "cifar10" in filtered and "cifar10" not in whole
