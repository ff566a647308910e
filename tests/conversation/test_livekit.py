import pytest

from tests.conversation.conftest import WAIT


def test_a_livekit_agent_runs_in_this_process(calls):
    pytest.importorskip("livekit.agents")
    calls.project.pytester.makeconftest("""
        from livekit.agents import Agent, AgentSession, ToolError, function_tool, llm
        from pytest_voiceeval import LiveKitSession

        class Model(llm.LLM):
            def chat(self, *, chat_ctx, tools=None, conn_options=None, **_):
                return Stream(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)

        class Stream(llm.LLMStream):
            async def _run(self):
                last = self._chat_ctx.items[-1]
                delta = llm.ChoiceDelta(role="assistant", content="Hello, how can I help you?")
                if last.type == "function_call_output":
                    delta.content = "Your appointment is booked."
                elif last.type == "message" and last.role == "user":
                    day = '{"day": "%s"}' % last.text_content.split(",")[0]
                    call = llm.FunctionToolCall(name="book", arguments=day, call_id="c1")
                    delta = llm.ChoiceDelta(role="assistant", tool_calls=[call])
                self._event_ch.send_nowait(llm.ChatChunk(id="1", delta=delta))

        class Desk(Agent):
            def __init__(self):
                super().__init__(instructions="Book appointments.")

            async def on_enter(self):
                self.session.generate_reply(instructions="Greet the caller.")

            @function_tool
            async def book(self, day: str):
                "Book a day."
                if day == "Sunday":
                    raise ToolError("The clinic is closed that day.")
                return "booked"

        def pytest_voiceeval_session():
            return LiveKitSession(Desk, lambda: AgentSession(llm=Model()))
    """)
    for day in ("Friday", "Sunday"):
        outcome = {"calls": [{"name": "book", "arguments": {"day": day}}]}
        calls.write(
            day, WAIT | {"facts": "help"}, {"user": f"{day}, please."}, WAIT, outcome=outcome
        )
    calls.run()
    assert calls.faults("Friday") == {}
    assert calls.faults("Sunday") == {"reply.grounded": "fail", "conversation.outcome": "review"}
