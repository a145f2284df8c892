# A client on the official Ruby SDK. Arguments: stdio EXECUTABLE
require "set" # The SDK needs it, and before Ruby 3.2 it is not loaded by itself.
require "mcp"

transport = MCP::Client::Stdio.new(command: ARGV[1])
client = MCP::Client.new(transport: transport)
name = "echo"
steps = [
  -> { name = client.tools.first.name },
  -> { client.call_tool(name: name, arguments: { text: "hi" }) },
  -> { client.read_resource(uri: "note://hello") },
]
begin
  client.connect(client_info: { name: "interop-client", version: "1.0.0" })
  # Like an application, it reports a request that fails and goes on to the next.
  steps.each do |step|
    step.call
  rescue StandardError => error
    warn error.inspect
  end
ensure
  transport.close
end
