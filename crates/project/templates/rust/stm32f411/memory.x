MEMORY
{
{{memory}}
}
