# A client on MCP::Client, the SDK of the Mojolicious project. Arguments: http URL
use Mojo::Base -strict;
use MCP::Client;

my $client = MCP::Client->new(url => $ARGV[1]);
my $name   = 'echo';
$client->initialize_session;

# Like an application, it reports a request that fails and goes on to the next.
eval { $name = $client->list_tools->{tools}[0]{name} // $name } or warn $@;
eval { $client->call_tool($name, {text => 'hi'}) }              or warn $@;
eval { $client->read_resource('note://hello') }                 or warn $@;
$client->delete_session;
