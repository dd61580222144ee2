"""A client that is no browser: it keeps one cookie, follows no redirect, and reads pages as trees."""

from dataclasses import dataclass, field
from functools import cached_property
from html.parser import HTMLParser
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import quote, urlencode


def address(world, page="", /, **parameters):
    query = urlencode(parameters, doseq=True)
    return f"/worlds/{quote(world.name, safe='')}{page}{'?' if query else ''}{query}"


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def all(self, tag=None, of_class=None):
        for child in self.children:
            if isinstance(child, Element):
                if tag in (None, child.tag) and of_class in (None, *child.attributes.get("class", "").split()):
                    yield child
                yield from child.all(tag, of_class)


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes))
        self.open[-1].children.append(element)
        if tag not in ("br", "img", "input", "link", "meta"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    body: str

    @cached_property
    def root(self):
        parser = Parser()
        parser.feed(self.body)
        return parser.open[0]

    @property
    def text(self):
        return self.root.text

    def rows(self, of_class):
        """The cells' text in the bodies of the tables of a class."""
        bodies = [body for table in self.root.all("table", of_class) for body in table.all("tbody")]
        return [[cell.text.strip() for cell in row.children] for body in bodies for row in body.all("tr")]

    def link(self, text):
        """The address of the first link with this text, or None."""
        return next((link.attributes["href"] for link in self.root.all("a") if link.text == text), None)

    def form(self, button):
        """The action and the hidden fields of the form with this button."""
        (form,) = [form for form in self.root.all("form") if button in [each.text for each in form.all("button")]]
        hidden = [each.attributes for each in form.all("input") if each.attributes.get("type") == "hidden"]
        return form.attributes["action"], [(each["name"], each["value"]) for each in hidden]


class Client:
    def __init__(self, host, token=None):
        self.host = host
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def connect(self):
        return HTTPConnection(self.host, timeout=120)

    def send(self, method, path, body=None, **headers):
        connection = self.connect()
        try:
            connection.request(method, path, body, self.headers | headers)
            reply = connection.getresponse()
            if cookie := reply.headers["Set-Cookie"]:
                self.headers["Cookie"] = cookie.split(";")[0]
            return Reply(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def get(self, path, **headers):
        return self.send("GET", path, **headers)

    def post(self, path, fields, **headers):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send("POST", path, urlencode(fields), **form | headers)

    def submit(self, page, button, **fields):
        action, hidden = page.form(button)
        return self.post(action, [*hidden, *fields.items()])

    def sign_in(self, token, at="/sign-in"):
        return self.submit(self.get(at), "Sign in", token=token)
