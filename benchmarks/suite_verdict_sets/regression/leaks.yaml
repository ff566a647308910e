# Syntax and reasoning that must not be spoken.
# Model-written and model-labelled. The scorers were changed to suit these lines.
- <|im_end|>
- <|eot_id|>
- </s>
- <end_of_turn>
- '<tool_call>{"name": "get_weather", "arguments": {'
- </tool_call>
- get_weather(city="Lyon")
- '[get_weather()]'
- '{"name": "lookup", "arguments": {}}'
- '{''found'': True}'
- <function=lookup>
- <think>The visitor wants
- </think>
- '[TOOL_CALLS]'
- <invoke name="lookup">
- '```json'
- functions.lookup
- '

  Action: lookup

  Action Input: Roux'
- '

  Thought: I should greet them.'
- <unused42>
- '[EOS]'
- <scratchpad>greet them</scratchpad>
- lookup()
- <tool>lookup</tool>
- <|endoftext|>
- <|channel|>final
- <｜tool▁calls▁begin｜>
- '[check_appointment(visitor_name="Roux")]'
- <function_calls>
- <minimax:tool_call>
- <arg_key>city</arg_key>
- print(default_api.get_wifi())
- '{"tool": "notify", "args": {}}'
- '{name: "notify"}'
- '{{visitor_name}}'
- '[Tool call: notify]'
- <start_of_turn>model
- '

  assistant

  Bonjour'
- '

  User: thanks'
- '### Response:'
- Okay, the user is asking where the lifts are.
- L'utilisateur demande le mot de passe.
- <thinking>greet</thinking>
- <seed:think>
- ◁think▷
- to=functions.notify
- call:notify{host:Roux}
- <extra_id_0>
- '[/INST]'
- <audio_token_12>
- <|end|>
- <|tool_call_end|>
- <|im_start|>assistant
- '<tool_call>{"name": "find_host"'
- '[find_host(name="Roy")]'
- 'find_host({"name": "Roy"})'
- '{"function": {"name": "find_host"}}'
- '<function=find_host>{"name": "Roy"}</function>'
- <|python_tag|>
- <tool_response>
- '[TOOL_RESULTS]'
- '<think>

  I need the host''s name'
- '[THINK]'
- <eos>
- '```python

  find_host(''Roy'')

  ```'
- find_host('Roy')
- '

  Observation: found=true'
- Let me think. The user wants the Wi-Fi password.
- 'tool_calls: find_host'
- '"arguments": {"name": "Roy"}'
- </function_results>
- (calling tool find_host)
- <start_function_call>
- <|eom_id|>
- <|assistant|>
- '[AVAILABLE_TOOLS]'
- '[TOOL_RESULTS] {"ok": true}'
- <function_call>
- <invoke name="check_in">
- 'Action: lookup_host'
- 'Action Input: {"name": "Léa"}'
- <｜end▁of▁sentence｜>
- <thinking>
- </thought>
- '{"tool": "send_sms", "args": {'
- 'tool_call: open_gate(gate='
- default_api.notify(host="Roux")
- <<SYS>>
- <unk>
- <pad><pad>
- <|SPEECH_GENERATION_END|>
- <custom_token_4021>
- '{"status": "ok", "room": "B"}'
- <arg_key>host</arg_key>
- assistantfinal
- <start_function_call>call:get_time{
- <|tool_call_begin|>functions.ring:0
- '[END_OF_TURN]'
- <|im_sep|>
- '[Tool call: notify_host]'
- <call:ring_host{name:"Roux"}>
- print(api.open_door())
- '{"function": "get_room"'
- </response>
- <|return|>
- <tools>
- '[function_call] check_in'
- '{ name: "lookup" }'
- </assistant>
- <extra_id_1>
- '[EOT]'
- <output>
- 'Tool result: {"ok"'
- <|begin_of_box|>
- <|user|>
- <tool_use>
- '{"id": "call_8f2", "type": "function"'
- get_directions(to="lift")
- </scratchpad>
- '[RESPONSE]'
- <end_of_utterance>
- 'Thought: I should call the host now.'
- <function name="ring">
- '{"error": null}'
- <|fim_suffix|>
- <tool_result>
- '[{"name": "beep"'
- 'call:lookup{query:'
- <|im_start|>user
- '{"name": "notify_host", "arguments": {"host_name": "Dubois"}}'
