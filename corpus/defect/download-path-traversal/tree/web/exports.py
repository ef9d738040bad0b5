import os

from flask import Blueprint, request, send_file

exports = Blueprint("exports", __name__)
FOLDER = "/srv/exports"


@exports.get("/exports")
def listing():
    return sorted(os.listdir(FOLDER))


@exports.get("/exports/download")
def download():
    relative = request.args["name"]
    return send_file(os.path.join(FOLDER, relative), as_attachment=True)
