"""One tab of a browser, used as a visitor would. Lookups wait, since the page redraws at any time."""

from contextlib import suppress

from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from tests.servers import wait_until

# Runs before the page's own script.
_NOTE_FAULTS = """() => {
  const faults = (window.faults = []);
  const note = (what) => faults.push(String(what));
  addEventListener("error", (event) => note(event.message));
  addEventListener("unhandledrejection", (event) => note(event.reason));
  addEventListener("securitypolicyviolation", (event) => note(`blocked ${event.blockedURI}`));
  for (const name of ["debug", "log", "info", "warn", "error"]) console[name] = note;
  for (const name of ["alert", "confirm", "prompt"]) window[name] = note;
  const isOurs = ({ name }) => name.startsWith("data:") || name.startsWith(`${location.origin}/`);
  new PerformanceObserver((requests) => {
    for (const request of requests.getEntries()) if (!isOurs(request)) note(request.name);
  }).observe({ type: "resource" });
}"""


class Tab:
    def __init__(self, driver, width, height):
        self._driver = driver
        driver.switch_to.new_window("tab")
        self._handle = driver.current_window_handle
        driver.script.add_preload_script(_NOTE_FAULTS, contexts=[self._handle])
        driver.browsing_context.set_viewport(self._handle, {"width": width, "height": height})

    def open(self, url):
        self._driver.get(url)

    def close(self):
        """Gives what went wrong: errors, breaches of the policy, dialogs, and requests to other servers."""
        self._driver.switch_to.window(self._handle)
        faults = self.evaluate("faults")
        self._driver.close()
        self._driver.switch_to.window(self._driver.window_handles[0])
        return faults

    def evaluate(self, expression, *arguments):
        return self._driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        found = "[...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return [" ".join(text.split()) for text in self.evaluate(found, selector)]

    def expect(self, selector, wanted):
        """Waits until the elements' texts are this list, or pass this test."""
        passes = wanted if callable(wanted) else wanted.__eq__
        try:
            wait_until(lambda: passes(self.texts(selector)), timeout_s=30)
        except AssertionError:
            raise AssertionError(f"{selector} shows {self.texts(selector)}, not {wanted}") from None

    def use(self, selector, action, text=""):
        """Gives the result of an action on the first visible element that holds the text."""
        results = []

        def done():
            with suppress(StaleElementReferenceException):
                for element in self._driver.find_elements(By.CSS_SELECTOR, selector):
                    if element.is_displayed() and text in element.get_property("textContent"):
                        results.append(action(element))
                        break
            return results

        wait_until(done, timeout_s=30)
        return results[0]

    def click(self, selector, text=""):
        self.use(selector, lambda element: element.click(), text)

    def fill(self, selector, text):
        """As by pasting, since drivers cannot type every character."""
        self.use(selector, lambda field: self.evaluate("arguments[0].focus(), arguments[0].select()", field))
        self.evaluate("document.execCommand('insertText', false, arguments[0])", text)

    def press(self, key):
        ActionChains(self._driver, duration=0).send_keys(key).perform()

    def hover(self, selector):
        self.use(selector, lambda element: ActionChains(self._driver).move_to_element(element).perform())

    def has_focus_on(self, selector):
        return self.evaluate("document.activeElement.matches(arguments[0])", selector)


def counting(number):
    return lambda texts: len(texts) == number


def containing(*parts):
    """The first texts hold these parts, one each."""
    return lambda texts: len(texts) >= len(parts) and all(map(str.__contains__, texts, parts, strict=False))


def starting_with(first):
    return lambda texts: texts[:1] == [first]
