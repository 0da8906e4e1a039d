from srl.cli import train_agent

if __name__ == "__main__":
    train_agent()
